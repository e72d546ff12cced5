#include "probes/netlink.h"

#include <linux/netlink.h>
#include <sys/socket.h>

#include <array>

#include "base/file_descriptor.h"

namespace wireup::netlink {

std::string_view after(std::string_view bytes, std::size_t length) {
  return bytes.substr(std::min<std::size_t>(NLMSG_ALIGN(length), bytes.size()));
}

std::vector<std::string_view> attributes(std::string_view list, int type) {
  std::vector<std::string_view> found;
  while (list.size() >= sizeof(nlattr)) {
    const auto header = read_as<nlattr>(list);
    if (header.nla_len < sizeof header) break;
    if ((header.nla_type & NLA_TYPE_MASK) == type)
      found.push_back(list.substr(sizeof header, header.nla_len - sizeof header));
    list = after(list, header.nla_len);
  }
  return found;
}

std::string_view attribute(std::string_view list, int type) {
  const auto found = attributes(list, type);
  return found.empty() ? std::string_view{} : found.front();
}

std::string number_attribute(std::uint16_t type, std::uint32_t value) {
  return bytes_of(nlattr{.nla_len = sizeof(nlattr) + sizeof value, .nla_type = type}) + bytes_of(value);
}

Result<> ask(int protocol, std::uint16_t type, std::uint16_t flags, std::string_view request, const Take& take) {
  const FileDescriptor socket{::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, protocol)};
  // A dump ends with NLMSG_DONE. For any other request, ask for an acknowledgement to mark the end.
  const int end = (flags & NLM_F_DUMP) != 0 ? 0 : NLM_F_ACK;
  const std::string message =
      bytes_of(nlmsghdr{.nlmsg_len = static_cast<std::uint32_t>(sizeof(nlmsghdr) + request.size()),
                        .nlmsg_type = type,
                        .nlmsg_flags = static_cast<std::uint16_t>(NLM_F_REQUEST | flags | end)})
          .append(request);
  if (!socket || ::send(socket.get(), message.data(), message.size(), 0) < 0) return system_error("netlink");
  std::array<char, 32768> buffer;
  while (true) {
    const ssize_t count = ::recv(socket.get(), buffer.data(), buffer.size(), 0);
    if (count <= 0) return system_error("netlink");
    for (std::string_view rest{buffer.data(), static_cast<std::size_t>(count)}; rest.size() >= sizeof(nlmsghdr);) {
      const auto header = read_as<nlmsghdr>(rest);
      const std::string_view body = rest.substr(sizeof header, header.nlmsg_len - sizeof header);
      if (header.nlmsg_type == NLMSG_DONE || header.nlmsg_type == NLMSG_ERROR) {
        const int status = read_as<int>(body);
        return status < 0 ? system_error("netlink", -status) : Result<>{};
      }
      take(body);
      rest = after(rest, std::max<std::size_t>(header.nlmsg_len, sizeof header));
    }
  }
}

}  // namespace wireup::netlink
