#include "exporters/compression.h"

#include <zstd.h>

#include <cerrno>
#include <memory>
#include <ostream>
#include <string>

#include "exporters/sink.h"

namespace wireup {

void write_compressed(std::ostream& out, const std::function<void(std::ostream&)>& fill) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context{ZSTD_createCCtx(), ZSTD_freeCCtx};
  if (!context) throw std::bad_alloc{};
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string packed(ZSTD_CStreamOutSize(), '\0');
  // A failure of `out` is for its owner to report. The compressor itself can only run out of memory.
  const auto compress = [&](std::string_view text, ZSTD_EndDirective directive) {
    ZSTD_inBuffer from{text.data(), text.size(), 0};
    std::size_t unwritten = 0;
    do {
      ZSTD_outBuffer to{packed.data(), packed.size(), 0};
      unwritten = ZSTD_compressStream2(context.get(), &to, &from, directive);
      if (ZSTD_isError(unwritten) != 0) return ENOMEM;
      out.write(packed.data(), static_cast<std::streamsize>(to.pos));
    } while (directive == ZSTD_e_end ? unwritten > 0 : from.pos < from.size);
    return 0;
  };
  const auto sink = [&](std::string_view text) { return compress(text, ZSTD_e_continue); };
  if (fill_sink(sink, fill) != 0 || compress({}, ZSTD_e_end) != 0) throw std::bad_alloc{};
}

}  // namespace wireup
