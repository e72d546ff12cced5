#include "pmi-sniffer/live/pmix_objects.h"

#include <pthread.h>

namespace wireup::live {
namespace {

constexpr std::string_view kLibraries = "libpmix.so* mca_pmix_pmix*.so";
constexpr std::size_t kWord = sizeof(Address);
constexpr std::size_t kLargestObject = 1 << 16;
constexpr std::size_t kLongestList = 1 << 16;

// pmix_class_t, which has not changed since PMIx 2.
struct ClassRecord {
  Address name;
  Address parent;
  Address construct;
  Address destruct;
  std::int32_t initialized;
  std::int32_t depth;
  Address constructors;
  Address destructors;
  std::uint64_t size;
};

// Global variables lie in the writable part of a file, or in the zeroed memory that directly follows it.
bool is_global_variable(const proc::Mappings& mappings, Address address) {
  const proc::Mapping* mapping = proc::find_mapping(mappings, address);
  if (mapping == nullptr || !mapping->writable || mapping->shared) return false;
  const proc::Mapping* before = proc::find_mapping(mappings, Address{raw(mapping->start) - 1});
  return mapping->inode != 0 || (before != nullptr && before->inode != 0 && before->writable);
}

}  // namespace

std::optional<Module::Range> find_pmix_symbol(const Module& library, std::string_view name) {
  const auto plain = library.find_symbol(name);
  return plain ? plain : library.find_symbol(std::string{"OPAL_MCA_PMIX3X_"}.append(name));
}

Result<std::optional<PmixObjects>> PmixObjects::open(const ProcessImage& image) {
  const auto library = image.find_module(kLibraries);
  if (!library) return std::optional<PmixObjects>{};
  PmixObjects objects{image, *library};
  objects.object_size_ = objects.size_of("pmix_object_t");
  objects.item_size_ = objects.size_of("pmix_list_item_t");
  // From PMIx 4.2 on, a mutex comes before the class. An item adds two links and a flag, and more in a debug build.
  objects.class_offset_ = objects.object_size_ > sizeof(pthread_mutex_t) ? sizeof(pthread_mutex_t) : 0;
  if (objects.object_size_ == 0 || objects.item_size_ != objects.object_size_ + 3 * kWord) {
    return error("its classes are hidden, or are those of a debug build");
  }
  return std::optional{std::move(objects)};
}

const PmixObjects::Class& PmixObjects::class_at(Address address) {
  constexpr std::size_t kLongestName = 64;
  const bool may_be_class = raw(address) % kWord == 0 && is_global_variable(image_->mappings(), address);
  const auto [place, is_new] = classes_.try_emplace(may_be_class ? address : Address{});
  if (!is_new || !may_be_class) return place->second;
  const auto record = read_value<ClassRecord>(pid(), address);
  if (record && record->size > 0 && record->size <= kLargestObject) {
    place->second = {read_c_string(pid(), record->name, kLongestName).value_or(""), record->size};
  }
  return place->second;
}

const PmixObjects::Class& PmixObjects::class_of(Address object) {
  return class_at(read_value<Address>(pid(), object + class_offset_).value_or(Address{}));
}

std::size_t PmixObjects::size_of(std::string_view class_name) {
  const auto symbol = find_pmix_symbol(*library_.module, std::string{class_name} + "_class");
  const Class& found = class_at(symbol ? Address{library_.bias + symbol->start} : Address{});
  return found.name == class_name ? found.size : 0;
}

Result<PmixObject> PmixObjects::global(std::string_view symbol) const {
  const auto range = find_pmix_symbol(*library_.module, symbol);
  if (!range || range->size > kLargestObject) return error("it has no {}", symbol);
  const Address address{library_.bias + range->start};
  auto bytes = read_memory(pid(), address, range->size);
  if (!bytes) return bytes.error();
  return PmixObject{address, std::move(*bytes)};
}

Result<PmixObject> PmixObjects::read(Address address, std::string_view class_name) {
  const Class& found = class_of(address);
  PmixObject object{address, read_memory(pid(), address, found.size).value_or("")};
  if (found.name != class_name || object.bytes.size() != found.size)
    return error("a {} is not in its place", class_name);
  return object;
}

std::vector<PmixObject> PmixObjects::members(const PmixObject& owner, std::string_view class_name) {
  std::vector<PmixObject> found;
  for (std::size_t offset = 0; offset + object_size_ <= owner.bytes.size(); offset += kWord) {
    const Class& member = class_at(owner.at<Address>(offset + class_offset_));
    if (member.name != class_name || offset + member.size > owner.bytes.size()) continue;
    found.push_back({owner.address + offset, owner.bytes.substr(offset, member.size)});
  }
  return found;
}

// A pmix_list_t holds an object header, the sentinel item at which its ring starts and ends, and its length.
Result<std::vector<PmixObject>> PmixObjects::items(const PmixObject& owner, std::string_view class_name) {
  const std::vector<PmixObject> lists = members(owner, "pmix_list_t");
  if (lists.empty()) return error("the list of {} is not in its place", class_name);
  std::vector<PmixObject> found;
  for (const PmixObject& list : lists) {
    const Address end = list.address + object_size_;
    auto next = list.at<Address>(2 * object_size_);
    const auto length = list.at<std::uint64_t>(object_size_ + item_size_);
    if (length == 0 || class_of(next).name != class_name) continue;
    for (std::size_t count = 0; count < std::min<std::size_t>(length, kLongestList); ++count) {
      auto item = read(next, class_name);
      if (!item) return item.error();
      next = item->at<Address>(object_size_);
      found.push_back(std::move(*item));
    }
    if (next != end) return error("the list of {} is not as long as it says", class_name);
  }
  return found;
}

}  // namespace wireup::live
