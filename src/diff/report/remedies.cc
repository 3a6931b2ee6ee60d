#include "diff/report/remedies.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/format.h"

namespace samebit::diagnose {
namespace {

enum class Action : std::uint8_t { kNone, kFix, kWriteReproducer };

struct Description {
  std::string_view name;
  std::string_view advice;
  Action action = Action::kNone;
};

/// In the order of Cause.
constexpr auto kDescriptions = std::to_array<Description>({
    {"int8-saturation",
     "On x86 CPUs without VNNI, other runtimes add pairs of 8-bit products in 16 bits. Quantize "
     "again with reduce_range, or store the weights as uint8, which changes no bit on samebit.",
     Action::kFix},
    {"bias-overflow",
     "The other side adds a huge int32 bias to its 32-bit sums, and they wrap. A quantizer makes "
     "such a bias for a filter whose weights are all nearly 0. Prune that filter, or quantize this "
     "node per tensor."},
    {"floor-division",
     "ONNX's integer Div rounds toward zero, and Python's // rounds down. If the model means the "
     "latter, make it so.",
     Action::kFix},
    {"cast-out-of-range",
     "ONNX leaves the cast of such a number open, and CPUs differ. Clip the numbers before the "
     "Cast."},
    {"flushed-subnormals",
     "The other side treats the smallest floats as zero. Turn off its denormals-as-zero setting, "
     "or scale the numbers up."},
    {"reduced-precision",
     "The other side works in fewer bits here. Have it keep to float32 if the error matters."},
    {"tie-order",
     "The two sides choose differently among equal elements; ONNX asks for the lowest index. "
     "Compare the values that are chosen, or break the ties in the model."},
    {"transposed-layout",
     "One side has the axes in another order. Check for channels-last against channels-first, and "
     "for column-major arrays, where the data is saved or passed in."},
    {"swapped-outputs", "The outputs are matched up wrongly. Bind them by name, not by position."},
    {"input-mismatch",
     "The two sides were not given the same inputs. Bind inputs by name, and prepare images in the "
     "same way on both."},
    {"other-shape", "Reshape the other side's array where it is saved or read."},
    {"amplified-rounding",
     "Neither side is at fault: the model itself turns a difference in the last bits into this "
     "one, so it will differ between any two runtimes or CPUs that round differently. Run it on "
     "samebit everywhere, or use a model that is less sensitive, such as the one from before "
     "quantization."},
    {"optimizer",
     "The other runtime is right here only without its graph optimisations. Lower its optimisation "
     "level, and send it a reproducer.",
     Action::kWriteReproducer},
    {"crash", "Try another release of the other runtime, and send it a reproducer.",
     Action::kWriteReproducer},
    {"refusal",
     "The other runtime cannot run this node. Rewrite the node, or try a newer release."},
    {"unexplained",
     "No known cause gives these numbers. Start from a reproducer, a test case of these nodes "
     "alone.",
     Action::kWriteReproducer},
    {"atan2-at-zero",
     "The exporter's atan2 gives -π where y is 0, and PyTorch's gives +π. Make it give +π for a y "
     "that is 0 but for rounding.",
     Action::kFix},
    {"float16-overflow",
     "Runtimes that keep every value in float16 get an infinity here. Keep this node in float32."},
    {"batch-coupling",
     "A row's result depends on the other rows of its batch, and on padding. Run rows one at a "
     "time, or give each row its own scale.",
     Action::kFix},
    {"nan", "Look at this node's inputs, with the --tensor option of `samebit run`."},
    {"custom-operator",
     "samebit cannot promise this node's bits: they are as portable as its library's author made "
     "them. Compare its results on each of your machines, or write it with standard operators."},
});

/// One word for a POSIX shell. A control character becomes an escape, which bash and zsh read back.
std::string shell_word(const std::string& word) {
  const auto is_plain = [](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') ||
           std::string_view("-_./=:,+@").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && word[0] != '=' && std::ranges::all_of(word, is_plain)) {
    return word;
  }
  const bool needs_escapes = escaped(word) != word;
  std::string quoted = needs_escapes ? "$'" : "'";
  for (const char letter : word) {
    if (needs_escapes && !is_plain(letter)) {
      quoted += message("\\x{:02x}", static_cast<unsigned char>(letter));
    } else {
      quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
    }
  }
  return quoted + "'";
}

std::string command_line(std::vector<std::string> words) {
  std::ranges::transform(words, words.begin(), shell_word);
  return "samebit " + join(words, " ");
}

/// A name beside the model's that no file has yet, so that a pasted command replaces nothing.
std::string unused_path(const std::string& model, std::string_view suffix,
                        std::string_view extension) {
  const std::string stem = std::filesystem::path(model).replace_extension().string();
  std::string path = message("{}-{}{}", stem, suffix, extension);
  std::error_code ignored;
  for (int number = 2; std::filesystem::exists(path, ignored); ++number) {
    path = message("{}-{}-{}{}", stem, suffix, number, extension);
  }
  return path;
}

}  // namespace

std::string_view name_of(Cause cause) {
  return kDescriptions.at(static_cast<std::size_t>(cause)).name;
}

Remedy remedy_for(const Finding& finding, const Diagnosis& diagnosis) {
  const Cause cause = finding.repaired_as.value_or(finding.cause);
  const auto& [name, advice, action] = kDescriptions.at(static_cast<std::size_t>(cause));
  Remedy remedy = {std::string(advice)};
  const std::string model =
      diagnosis.model.empty() ? "MODEL" : (diagnosis.model[0] == '-' ? "./" : "") + diagnosis.model;
  const bool is_repaired = std::ranges::all_of(diagnosis.findings, [&](const Finding& other) {
    return other.cause != finding.cause || other.has_repair || !other.matters;
  });
  if (action == Action::kFix && is_repaired) {
    std::vector<std::string> words = {"check",    model,
                                      "--fix",    std::string(name),
                                      "--output", unused_path(model, "repaired", ".onnx")};
    for (const Finding& other : diagnosis.findings) {
      // Without data, `check` finds only some of these.
      if (cause == Cause::kFloorDivision && other.cause == cause) {
        words.push_back("--node=" + other.node);
      }
    }
    remedy.command = command_line(words);
  } else if (action == Action::kWriteReproducer && !diagnosis.command.empty()) {
    std::vector<std::string> words = diagnosis.command;
    words.insert(words.end(), {"--reproducer", unused_path(model, "faults", "")});
    remedy.command = command_line(words);
  }
  return remedy;
}

}  // namespace samebit::diagnose
