#include "formats/source.h"

#include <algorithm>
#include <array>
#include <utility>

namespace samebit::formats {
namespace {

using namespace std::string_view_literals;

struct Magic {
  std::size_t offset;
  std::string_view magic;
  std::string_view kind;
};

constexpr auto kMagics = std::to_array<Magic>({
    {0, kLfsMagic, "a Git LFS pointer; fetch the real file with `git lfs pull`"},
    {0, "PK\3\4", "a zip archive, such as a PyTorch checkpoint or an .npz file"},
    {0, "\x1F\x8B", "compressed with gzip; unpack it first"},
    {0, "\x28\xB5\x2F\xFD", "compressed with Zstandard; unpack it first"},
    {1, "7zXZ", "compressed with xz; unpack it first"},
    {257, "ustar", "a tar archive; unpack it first"},
    {0, "\x93NUMPY", "a NumPy .npy array"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model; export it to ONNX"},
    {0, "\x89PNG", "a PNG image; decode it and save the array with numpy.save"},
    {0, "\xFF\xD8\xFF", "a JPEG image; decode it and save the array with numpy.save"},
    {0, "RIFF", "a WAV or WebP file; decode it and save the array with numpy.save"},
    {0, "GGUF", "a GGUF model; look for an ONNX export of it"},
    {4, "TFL3", "a TensorFlow Lite model; convert it to ONNX"},
    {4, "ORTM", "a model in ONNX Runtime's .ort format"},
    {6, "\0\0{\""sv, "a safetensors file, which holds weights but no graph"},
    {0, "\x80\2", "a Python pickle, such as an old PyTorch checkpoint"},
    {0, "\x80\3", "a Python pickle"},
    {0, "\x80\4", "a Python pickle"},
    {0, "\x80\5", "a Python pickle"},
    {0, "\xFF\xFE", "UTF-16 text"},
});

SharedBytes hold_whole(const std::shared_ptr<const FileContents>& file) {
  return {file->bytes(), file->hold(file->bytes()), file.get()};
}

}  // namespace

SharedBytes SharedBytes::part(std::string_view some) const {
#ifdef __EMSCRIPTEN__
  // WebAssembly cannot free some of a block, so one bias would keep the whole file in memory.
  if (file != nullptr) {
    return copy_as_file(some);
  }
#endif
  return {some, file == nullptr ? owner : file->hold(some), file};
}

SharedBytes read_file(const std::filesystem::path& path, FileAccess access) {
  return hold_whole(std::make_shared<const FileContents>(path, access));
}

SharedBytes copy_as_file(std::string_view bytes) {
  return hold_whole(std::make_shared<const FileContents>(bytes));
}

SharedBytes share(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {*owner, owner};
}

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    value |= std::uint64_t{static_cast<unsigned char>(bytes[index])} << (8 * index);
  }
  return value;
}

std::string little_endian_bytes(std::uint64_t value, std::size_t width) {
  return {reinterpret_cast<const char*>(&value), std::min(width, sizeof(value))};
}

Tensor tensor_over(ElementType type, const Shape& shape, const SharedBytes& bytes) {
  Tensor tensor = Tensor::borrow(type, shape, bytes.view.data(), bytes.owner);
  if (tensor.byte_size() != bytes.view.size()) {
    fail(ErrorCode::kMalformedFile, "{} takes {} bytes, but there are {}", tensor,
         tensor.byte_size(), bytes.view.size());
  }
  if (tensor.size() == 0) {
    return {type, shape};
  }
  if (type == ElementType::kBool) {
    tensor = Tensor(type, shape);
    std::ranges::transform(bytes.view, tensor.elements<bool>().begin(),
                           [](char byte) { return byte != 0; });
  }
  return tensor;
}

bool is_text(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](unsigned char byte) {
    return byte >= 0x20 || byte == '\n' || byte == '\r' || byte == '\t';
  });
}

std::optional<std::string> identify_stray_file(std::string_view bytes) {
  if (bytes.empty()) {
    return "empty";
  }
  for (const auto& [offset, magic, kind] : kMagics) {
    if (offset < bytes.size() && bytes.substr(offset).starts_with(magic)) {
      return std::string(kind);
    }
  }
  const std::string_view start = bytes.substr(0, 512);
  if (start.find_first_not_of('\0') == std::string_view::npos) {
    return "blank at its start, as after a failed download";
  }
  if (!is_text(start)) {
    return std::nullopt;
  }
  const std::size_t first = start.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  const std::string_view text = start.substr(std::min(first, start.size()));
  if (text.starts_with("<!") || text.starts_with("<html") || text.starts_with("<HTML")) {
    return "an HTML page; download the file itself, not the page that shows it";
  }
  return "text that begins " + quote(text.substr(0, std::min(text.find('\n'), std::size_t{40})));
}

}  // namespace samebit::formats
