// What the readers and the writers of files share.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <string_view>
#include <system_error>

#include "base/format.h"

namespace samebit {

/// An open file, or a negative number.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor() {
    if (number_ >= 0) {
      close(number_);
    }
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number() const { return number_; }

 private:
  int number_;
};

/// `cause` is a value of errno.
[[noreturn]] inline void fail_to(std::string_view verb, const std::filesystem::path& path,
                                 int cause) {
  fail(ErrorCode::kIo, "cannot {} {}: {}", verb, quote(path.string()),
       std::generic_category().message(cause));
}

}  // namespace samebit
