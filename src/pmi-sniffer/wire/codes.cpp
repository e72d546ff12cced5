#include "pmi-sniffer/wire/codes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace wireup::wire {
namespace {

struct Status {
  std::int32_t number;
  std::string_view name;
};

// The statuses of pmix_common.h that can occur during start-up.
// clang-format off
constexpr auto kPmixStatuses = std::to_array<Status>({
    {0, "SUCCESS"}, {-1, "ERROR"}, {-2, "ERR_SILENT"}, {-3, "DEBUGGER_RELEASE"}, {-7, "ERR_PROC_ABORTED"},
    {-8, "ERR_PROC_REQUESTED_ABORT"}, {-9, "ERR_PROC_ABORTING"}, {-11, "ERR_EXISTS"}, {-12, "ERR_INVALID_CRED"},
    {-13, "ERR_HANDSHAKE_FAILED"}, {-15, "ERR_WOULD_BLOCK"}, {-16, "ERR_UNKNOWN_DATA_TYPE"},
    {-17, "ERR_PROC_ENTRY_NOT_FOUND"}, {-18, "ERR_TYPE_MISMATCH"}, {-19, "ERR_UNPACK_INADEQUATE_SPACE"},
    {-20, "ERR_UNPACK_FAILURE"}, {-21, "ERR_PACK_FAILURE"}, {-22, "ERR_PACK_MISMATCH"}, {-23, "ERR_NO_PERMISSIONS"},
    {-24, "ERR_TIMEOUT"}, {-25, "ERR_UNREACH"}, {-27, "ERR_BAD_PARAM"}, {-28, "ERR_RESOURCE_BUSY"},
    {-29, "ERR_OUT_OF_RESOURCE"}, {-31, "ERR_INIT"}, {-32, "ERR_NOMEM"}, {-45, "ERR_SERVER_NOT_AVAIL"},
    {-46, "ERR_NOT_FOUND"}, {-47, "ERR_NOT_SUPPORTED"}, {-48, "ERR_NOT_IMPLEMENTED"}, {-49, "ERR_COMM_FAILURE"},
    {-50, "ERR_UNPACK_READ_PAST_END_OF_BUFFER"}, {-52, "ERR_PARTIAL_SUCCESS"}, {-53, "ERR_DUPLICATE_KEY"},
    {-60, "ERR_EMPTY"}, {-61, "ERR_LOST_CONNECTION"}, {-62, "ERR_EXISTS_OUTSIDE_SCOPE"},
    {-101, "ERR_LOST_CONNECTION_TO_SERVER"}, {-111, "PROC_TERMINATED"}, {-145, "EVENT_JOB_END"},
    {-147, "MODEL_DECLARED"}, {-157, "OPERATION_SUCCEEDED"}, {-158, "ERR_INVALID_OPERATION"}, {-174, "LAUNCH_COMPLETE"},
    {-177, "ERR_JOB_APP_NOT_EXECUTABLE"}, {-178, "ERR_JOB_NO_EXE_SPECIFIED"}, {-179, "ERR_JOB_FAILED_TO_MAP"},
    {-180, "ERR_JOB_CANCELED"}, {-181, "ERR_JOB_FAILED_TO_LAUNCH"}, {-182, "ERR_JOB_ABORTED"},
    {-184, "ERR_JOB_ABORTED_BY_SIG"}, {-185, "ERR_JOB_TERM_WO_SYNC"}, {-187, "ERR_JOB_NON_ZERO_TERM"},
    {-188, "ERR_JOB_ALLOC_FAILED"}, {-190, "ERR_JOB_EXE_NOT_FOUND"}, {-200, "ERR_PROC_TERM_WO_SYNC"},
    {-201, "EVENT_PROC_TERMINATED"}, {-231, "EVENT_NODE_DOWN"}, {-233, "ERR_JOB_WDIR_NOT_FOUND"},
    {-234, "ERR_JOB_INSUFFICIENT_RESOURCES"}, {-235, "ERR_JOB_SYS_OP_FAILED"}, {-401, "ERR_PROC_FAILED_TO_START"},
    {-402, "ERR_PROC_ABORTED_BY_SIG"}
});
// clang-format on

// MPICH's error classes in the order of its mpi.h, starting at 1.
constexpr std::string_view kMpichErrorClasses =
    "BUFFER COUNT TYPE TAG COMM RANK ROOT GROUP OP TOPOLOGY DIMS ARG UNKNOWN TRUNCATE OTHER INTERN IN_STATUS PENDING "
    "REQUEST ACCESS AMODE BAD_FILE CONVERSION DUP_DATAREP FILE_EXISTS FILE_IN_USE FILE INFO INFO_KEY INFO_VALUE "
    "INFO_NOKEY IO NAME NO_MEM NOT_SAME NO_SPACE NO_SUCH_FILE PORT QUOTA READ_ONLY SERVICE SPAWN UNSUPPORTED_DATAREP "
    "UNSUPPORTED_OPERATION WIN BASE LOCKTYPE KEYVAL RMA_CONFLICT RMA_SYNC SIZE DISP ASSERT";

}  // namespace

std::string pmix_status_name(std::int32_t status) {
  const auto* const found = std::ranges::find(kPmixStatuses, status, &Status::number);
  return found == kPmixStatuses.end() ? "" : fmt::format("PMIX_{}", found->name);
}

std::optional<std::int32_t> pmix_status_of(std::string_view name) {
  std::string bare{name.substr(name.starts_with("PMIX_") ? 5 : 0)};
  std::ranges::replace(bare, '-', '_');
  if (bare == "UNREACHABLE") bare = "UNREACH";
  if (bare == "UNPACK_PAST_END") bare = "UNPACK_READ_PAST_END_OF_BUFFER";
  for (const Status& status : kPmixStatuses) {
    if (status.name == bare || status.name == "ERR_" + bare) return status.number;
  }
  return std::nullopt;
}

std::string abort_code_name(std::int32_t code) {
  constexpr std::int32_t kClassMask = 0x7f;
  constexpr std::int32_t kSmallestErrorCode = 1 << 16;  // The bits above the class index MPICH's messages.
  const std::vector<std::string_view> classes = words(kMpichErrorClasses);
  const auto error_class = static_cast<std::size_t>(code & kClassMask);
  if (code < kSmallestErrorCode || error_class == 0 || error_class > classes.size()) return "";
  return fmt::format("MPI_ERR_{}", classes[error_class - 1]);
}

std::string address_of_host_id(std::uint32_t id) {
  return fmt::format("{}.{}.{}.{}", id >> 16 & 0xff, id >> 24, id & 0xff, id >> 8 & 0xff);
}

}  // namespace wireup::wire
