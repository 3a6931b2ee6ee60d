// A user's program: runs the digit model on a blank image and prints the fingerprint.
#include <samebit/session.h>

#include <cstdio>
#include <vector>

int main(int argc, char** argv) {
  try {
    const auto session = samebit::Session::from_file(argc > 1 ? argv[1] : "model.onnx");
    const auto image = samebit::Tensor::of({1, 1, 8, 8}, std::vector<float>(64));
    const auto outputs = session.run({{"image", image}});
    std::printf("fingerprint: %s\n", samebit::fingerprint(outputs).c_str());
    return 0;
  } catch (const samebit::Error& error) {
    std::printf("caught: %s\n", error.what());
    return 2;
  }
}
