// The base of classes that are used through pointers and references, and never copied.
#pragma once

namespace samebit {

class Interface {
 public:
  Interface() = default;
  virtual ~Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
};

}  // namespace samebit
