// The options that several commands share, and the inputs that they describe.
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "samebit/session.h"

namespace samebit::cli {

/// Throws unless the text is a decimal number from `least` to `most`.
std::uint64_t parse_count(std::string_view text, std::uint64_t least, std::uint64_t most);

/// An Option::take that stores such a number in `target`.
template <class Number>
auto count_into(Number& target, std::uint64_t least = 0,
                std::uint64_t most = std::numeric_limits<Number>::max()) {
  return [&target, least, most](const std::string& text) {
    target = static_cast<Number>(parse_count(text, least, most));
  };
}

Option model_option(std::filesystem::path& model);

Option custom_operators_option();

/// --threads, --backend and the other options of a session.
void add_session_options(SessionOptions& session, std::vector<Option>& options);

/// One run of one model, as the command line describes it.
class Invocation {
 public:
  /// The model, its inputs, the tensors to compute, where to save them, and the session's options.
  std::vector<Option> options();

  const std::filesystem::path& model() const { return model_; }
  Session load() const { return Session::from_file(model_, session_); }

  const SessionOptions& session() const { return session_; }
  const std::optional<std::filesystem::path>& data() const { return data_; }
  bool has_inputs() const { return !assignments_.empty() || data_ || random_; }

  /// A copy with another --data, and with `seed_offset` added to the seed.
  Invocation varied(std::optional<std::filesystem::path> data, std::uint64_t seed_offset) const {
    Invocation other = *this;
    other.data_ = std::move(data);
    other.session_.seed += seed_offset;
    return other;
  }

  /// Acts as if --random had been given.
  void allow_random_inputs() { random_ = true; }

  /// --input overrides --data, and --random fills in what both leave out.
  std::vector<NamedValue> gather_inputs(const Session& session,
                                        std::vector<std::string>& notes) const;

  /// What --tensor asks for. Empty for the model's outputs.
  const std::vector<std::string>& tensors() const { return tensors_; }

  /// Names the results of a run, and saves them if --output asks for that.
  std::vector<NamedValue> deliver(const Session& session, const std::vector<Value>& results) const;

 private:
  void add_size(const std::string& assignment);
  void check_sizes(const Session& session) const;

  std::filesystem::path model_;
  SessionOptions session_;
  std::vector<std::string> assignments_;
  std::optional<std::filesystem::path> data_;
  bool random_ = false;
  std::map<std::string, std::int64_t> sizes_;
  std::vector<std::string> tensors_;
  std::optional<std::filesystem::path> output_;
};

}  // namespace samebit::cli
