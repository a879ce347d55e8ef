#include <lzma.h>
#define ZLIB_CONST
#include <zlib.h>

#include "core/base/threads.hpp"
#include "core/lists/builder.hpp"

namespace falcongpu::manifest {
namespace {

enum class Step : u8 { more, finished, failed };

// zlib's and liblzma's streams have the same members.
template <class Stream, class Advance>
std::string pump(Stream& stream, std::string_view content, const Builder& builder, Advance advance) {
  constexpr unsigned kStep = 1 << 20;
  stream.next_in = bytes_of(content).data();
  stream.avail_in = static_cast<unsigned>(content.size());
  std::string text;
  for (Step step = Step::more; step != Step::finished;) {
    checkpoint();
    text.resize(text.size() + kStep);
    stream.next_out = reinterpret_cast<u8*>(text.data() + text.size() - kStep);
    stream.avail_out = kStep;
    step = advance();
    text.resize(text.size() - stream.avail_out);
    if (step == Step::failed)
      builder.refuse("the compressed data is damaged or cut short", Code::list_damaged);
    if (text.size() > kLargestManifest)
      builder.refuse("it decompresses to more than 512 MiB", Code::list_too_large);
  }
  return text;
}

std::string gunzip(std::string_view content, const Builder& builder) {
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
  return pump(stream, content, builder, [&stream] {
    int status = inflate(&stream, Z_NO_FLUSH);
    while (status == Z_STREAM_END && stream.avail_in != 0) {  // another member follows
      status = inflateReset(&stream);
      if (status == Z_OK && stream.avail_out != 0) status = inflate(&stream, Z_NO_FLUSH);
    }
    return status == Z_OK ? Step::more : status == Z_STREAM_END ? Step::finished : Step::failed;
  });
}

std::string unxz(std::string_view content, const Builder& builder) {
  lzma_stream stream = LZMA_STREAM_INIT;
  if (lzma_stream_decoder(&stream, kLargestManifest, LZMA_CONCATENATED) != LZMA_OK) throw std::bad_alloc();
  const std::unique_ptr<lzma_stream, void (*)(lzma_stream*)> owner(&stream, lzma_end);
  return pump(stream, content, builder, [&stream] {
    const lzma_ret status = lzma_code(&stream, LZMA_FINISH);
    return status == LZMA_OK ? Step::more : status == LZMA_STREAM_END ? Step::finished : Step::failed;
  });
}

}  // namespace

std::optional<std::string> decompress(std::string_view content, const Builder& builder) {
  if (content.starts_with("\x1f\x8b")) return gunzip(content, builder);
  if (content.starts_with("\3757zXZ")) return unxz(content, builder);
  return std::nullopt;
}

}  // namespace falcongpu::manifest
