// Regular expressions in RE2's dialect, matched against whole strings by Thompson's method: all
// paths advance together, so a match takes time linear in the text, and no recursion.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "ops/text/unicode.h"

namespace samebit::ops {

class Regex {
 public:
  enum class Opcode : std::uint8_t {
    /// Takes one character of the set that the argument indexes.
    kConsume,
    /// Goes on both with the next instruction and with the one that is `argument` away.
    kFork,
    kJump,
    // The rest are assertions, which let a path go on only at certain places in the text.
    kTextStart,
    kTextEnd,
    kLineStart,
    kLineEnd,
    kWordBoundary,
    kNoWordBoundary,
  };

  struct Instruction {
    Opcode opcode;
    std::int32_t argument = 0;
  };

  /// A path that runs off the end has matched. Jumps are relative, so code can be moved and copied.
  using Code = std::vector<Instruction>;

  /// Throws for a pattern that is invalid, unsupported or too large. Defined in regex_parser.cc.
  explicit Regex(std::string_view pattern);

  bool matches(std::u32string_view text) const;
  std::size_t size() const { return code_.size(); }

 private:
  Code code_;
  std::vector<CharacterSet> sets_;
};

}  // namespace samebit::ops
