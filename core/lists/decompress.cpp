// Each format's own library does the work, since libarchive does not check gzip's CRC.
#include "core/lists/decompress.hpp"

#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <bit>

#include <utility>

#include "core/base/text.hpp"
#include "core/base/threads.hpp"

namespace falcongpu::manifest {
namespace {

enum class Step : u8 { more, stream_ended, needs_too_much, failed };

// What is left to read, and the room that is left to write.
struct Buffers {
  std::string_view in;
  std::span<char> out;
};

// Decodes one stream. A file may hold several, one after the other.
using Decoder = std::function<Step(Buffers&)>;

// zlib's, liblzma's and libbz2's streams have the same members.
template <class Stream, class Start, class Advance, class End>
Decoder decoder_of(Start start, Advance advance, End end, int ok, int ended) {
  const std::shared_ptr<Stream> stream(new Stream{}, [end](Stream* its) {
    end(its);
    delete its;
  });
  if (start(stream.get()) != ok) throw std::bad_alloc();
  return [=](Buffers& buffers) {
    stream->next_in = reinterpret_cast<decltype(stream->next_in)>(const_cast<char*>(buffers.in.data()));
    stream->avail_in = static_cast<unsigned>(buffers.in.size());
    stream->next_out = reinterpret_cast<decltype(stream->next_out)>(buffers.out.data());
    stream->avail_out = static_cast<unsigned>(buffers.out.size());
    const int status = advance(stream.get());
    buffers = {buffers.in.substr(buffers.in.size() - stream->avail_in), buffers.out.last(stream->avail_out)};
    return status == ok ? Step::more : status == ended ? Step::stream_ended : Step::failed;
  };
}

Decoder gzip_decoder() {
  return decoder_of<z_stream>([](z_stream* its) { return inflateInit2(its, MAX_WBITS + 16); },
                              [](z_stream* its) { return inflate(its, Z_NO_FLUSH); }, inflateEnd, Z_OK,
                              Z_STREAM_END);
}

Decoder xz_or_lzma_decoder() {
  return decoder_of<lzma_stream>(
      [](lzma_stream* its) -> int { return lzma_auto_decoder(its, kLargestManifest, LZMA_CONCATENATED); },
      [](lzma_stream* its) { return lzma_code(its, LZMA_FINISH); }, lzma_end, LZMA_OK, LZMA_STREAM_END);
}

Decoder bzip2_decoder() {
  return decoder_of<bz_stream>([](bz_stream* its) { return BZ2_bzDecompressInit(its, 0, 0); },
                               BZ2_bzDecompress, BZ2_bzDecompressEnd, BZ_OK, BZ_STREAM_END);
}

Decoder zstd_decoder() {
  const std::shared_ptr<ZSTD_DCtx> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax, std::countr_zero(kLargestManifest));
  return [context](Buffers& buffers) {
    ZSTD_inBuffer in = {buffers.in.data(), buffers.in.size(), 0};
    ZSTD_outBuffer out = {buffers.out.data(), buffers.out.size(), 0};
    const std::size_t wanted = ZSTD_decompressStream(context.get(), &out, &in);
    buffers = {buffers.in.substr(in.pos), buffers.out.subspan(out.pos)};
    if (ZSTD_getErrorCode(wanted) == ZSTD_error_frameParameter_windowTooLarge) return Step::needs_too_much;
    if (ZSTD_isError(wanted) != 0) return Step::failed;
    return wanted == 0 && buffers.in.empty() ? Step::stream_ended : Step::more;
  };
}

struct Compression {
  std::string_view start;
  std::string_view name;
  Decoder (*decoder)();
};

const Compression* compression_of(std::string_view content) {
  using namespace std::string_view_literals;
  static constexpr std::array<Compression, 6> kCompressions = {{
      {"\x1f\x8b", "gzip", gzip_decoder},
      {"\3757zXZ", "xz", xz_or_lzma_decoder},
      {"]\0\0"sv, "lzma", xz_or_lzma_decoder},
      {"BZh", "bzip2", bzip2_decoder},
      {"\x28\xb5\x2f\xfd", "zstd", zstd_decoder},
      {"P*M\x18", "zstd", zstd_decoder},  // as pzstd begins
  }};
  // A list of paths may begin with those three letters too.
  if (content.starts_with("BZh") && content.find("1AY&SY") != 4 && content.find("\x17rE8P") != 4)
    return nullptr;
  const auto* const found = std::ranges::find_if(
      kCompressions, [content](const Compression& each) { return content.starts_with(each.start); });
  return found == kCompressions.end() ? nullptr : found;
}

void pump(const Compression& compression, std::string_view content, const Builder& builder,
          const TakePiece& take) {
  constexpr unsigned kMostStreams = 10'000;  // each takes time to start, however little it holds
  std::string piece(kPieceOfList, '\0');
  Buffers buffers = {content, piece};
  Decoder decode = compression.decoder();
  u64 total = 0;
  for (unsigned streams = 1;;) {
    checkpoint();
    const std::size_t before = buffers.in.size() + buffers.out.size();
    const Step step = decode(buffers);
    const bool is_stuck = step == Step::more && before == buffers.in.size() + buffers.out.size();
    if (step == Step::needs_too_much)
      builder.refuse("it was compressed with a window of more than 512 MiB", Code::list_compressed);
    if (step == Step::failed || is_stuck) {
      builder.refuse(concat("the ", compression.name, " data is damaged or cut short, near byte ",
                            with_commas(content.size() - buffers.in.size())),
                     Code::list_damaged);
    }
    const bool is_last = step == Step::stream_ended && buffers.in.empty();
    if (buffers.out.empty() || is_last) {
      const std::size_t size = piece.size() - std::exchange(buffers.out, piece).size();
      if ((total += size) > kLargestManifest)
        builder.refuse("it decompresses to more than 512 MiB", Code::list_too_large);
      if (!take({piece.data(), size}) || is_last) return;
    }
    if (step != Step::stream_ended) continue;
    if (++streams > kMostStreams)
      builder.refuse(concat("it has more than ", with_commas(kMostStreams), " compressed streams"),
                     Code::list_damaged);
    decode = compression.decoder();
  }
}

}  // namespace

void for_each_piece(std::string_view content, const Builder& builder, const TakePiece& take) {
  if (const Compression* const compression = compression_of(content))
    return pump(*compression, content, builder, take);
  for (std::size_t at = 0; at < content.size() && take(content.substr(at, kPieceOfList)); at += kPieceOfList)
    checkpoint();
}

std::optional<std::string> decompress(std::string_view content, const Builder& builder) {
  if (compression_of(content) == nullptr) return std::nullopt;
  std::string text;
  for_each_piece(content, builder, [&text](std::string_view piece) {
    text += piece;
    return true;
  });
  return text;
}

}  // namespace falcongpu::manifest
