// A program written against the public headers of release 0.1.0 still compiles, and still works.
#include <gtest/gtest.h>

#include <fstream>
#include <iterator>

#include "samebit/session.h"

namespace samebit {
namespace {

constexpr const char* kModel = "traces/model.onnx";

std::vector<NamedValue> feed() {
  return {{"image", Tensor::of<float>({1, 2, 6, 6}, std::vector<float>(72, 0.5F))},
          {.name = "codes", .value = Tensor::of({2, 8}, std::vector<std::uint8_t>(16, 1))}};
}

template <class Action>
std::optional<ErrorCode> error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.code();
  }
  return std::nullopt;
}

TEST(ReleasedApi, SessionOptionsKeepTheirNamesAndOrder) {
  const Session session = Session::from_file(kModel, {.backend = "reference",
                                                      .target = targets().back(),
                                                      .threads = 1,
                                                      .seed = 2,
                                                      .copy_files = true,
                                                      .device_id = 0,
                                                      .gpu_mem_limit = 0});
  const SessionOptions& options = session.options();
  EXPECT_EQ(options.backend, "reference");
  EXPECT_EQ(options.target, targets().back());
  EXPECT_EQ(options.threads, 1);
  EXPECT_EQ(options.seed, 2U);
  EXPECT_TRUE(options.copy_files);
}

TEST(ReleasedApi, RunOptionsKeepTheirNamesAndOrder) {
  const Session session = Session::from_file(kModel);
  const auto now = std::chrono::steady_clock::now();
  std::atomic<bool> cancel = false;
  Profile profile;
  const RunOptions options{.cancel = &cancel,
                           .run_index = 3,
                           .profile = &profile,
                           .deadline = now + std::chrono::hours(1)};
  EXPECT_EQ(to_string(session.run(feed(), {"row"}, options).at(0)), "float32[1, 36]");

  const ProfileEntry entry = profile.at(0);
  EXPECT_FALSE(entry.node.empty() || entry.operators.empty() || entry.kernel.empty());
  EXPECT_GT(entry.start + entry.seconds + entry.flops, 0);
  EXPECT_EQ(entry.device, "cpu");

  cancel = true;
  EXPECT_EQ(error_of([&] { session.run(feed(), {}, options); }), ErrorCode::kCancelled);
  EXPECT_EQ(error_of([&] { session.run(feed(), {}, {.deadline = now}); }), ErrorCode::kCancelled);
}

TEST(ReleasedApi, BytesLoadWithOrWithoutOptionsAndADataFolder) {
  std::ifstream file(kModel, std::ios::binary);
  const std::string contents(std::istreambuf_iterator<char>(file), {});
  const std::span<const std::byte> bytes = std::as_bytes(std::span(contents));
  const std::string expected = fingerprint(Session::from_file(kModel).run(feed()));
  for (const Session& session :
       {Session::from_bytes(bytes), Session::from_bytes(bytes, {.threads = 1}),
        Session::from_bytes(bytes, {}, "traces"),
        Session::from_bytes(bytes, {}, std::filesystem::path("traces"))}) {
    EXPECT_EQ(fingerprint(session.run(feed())), expected);
  }
}

TEST(ReleasedApi, ASessionDescribesItsModel) {
  const Session session = Session::from_file(kModel);
  const ValueInfo& image = session.inputs().at(0);
  const Dimension channels = image.shape.value().at(1);
  EXPECT_EQ(image.name, "image");
  EXPECT_EQ(image.type, Type::tensor(ElementType::kFloat32));
  EXPECT_EQ(channels.size, 2);
  EXPECT_EQ(channels.name, "");
  EXPECT_EQ(to_string(session.outputs().at(1)), "int32[2, 4]");
  EXPECT_TRUE(session.optional_inputs().empty());

  const ModelMetadata& model = session.metadata();
  EXPECT_EQ(model.ir_version, 10);
  EXPECT_EQ(model.model_version, 0);
  EXPECT_EQ(model.graph_name, "traced");
  EXPECT_EQ(model.opsets.at(""), 21);
  EXPECT_TRUE(model.properties.empty());
  EXPECT_EQ(model.producer_name + model.producer_version + model.domain + model.description +
                model.graph_description,
            "");
}

TEST(ReleasedApi, ShapesAreBuiltAndRead) {
  const std::vector<std::int64_t> sizes = {2, 3};
  Shape shape(sizes);
  shape.push_back(4);
  shape.append(Shape::filled(2, 1));
  shape.back() = 5;
  EXPECT_EQ(to_string(shape), "[2, 3, 4, 1, 5]");
  EXPECT_EQ(shape.slice(1, 3), (Shape{3, 4}));
  EXPECT_EQ(shape.element_count(), 120);
  EXPECT_EQ(shape.end() - shape.begin(), 5);
  EXPECT_EQ(shape[1], 3);
  EXPECT_EQ(Shape().rank(), 0U);
}

TEST(ReleasedApi, TensorsShareTheirElementsUntilCloned) {
  const auto owner = std::make_shared<std::vector<float>>(6, 1.5F);
  const Tensor borrowed = Tensor::borrow(ElementType::kFloat32, {6}, owner->data(), owner);
  Tensor copy = borrowed.reshaped({2, 3}).clone();
  copy.elements<float>()[0] = 2;
  EXPECT_EQ(borrowed.data(), owner->data());
  EXPECT_EQ(borrowed.elements<float>()[0], 1.5F);
  EXPECT_TRUE(copy.is_exclusive());
  EXPECT_EQ(copy.shape(), (Shape{2, 3}));
  EXPECT_EQ(copy.rank(), 2U);
  EXPECT_EQ(copy.size(), 6);
  EXPECT_EQ(copy.byte_size(), 24U);
  EXPECT_EQ(to_string(Tensor(ElementType::kInt8, {4})), "int8[4]");
  EXPECT_EQ(Tensor().type(), ElementType::kUndefined);
}

TEST(ReleasedApi, ValuesHoldTensorsSequencesMapsOrNothing) {
  const Tensor seven = Tensor::of<std::int64_t>({1}, {7});
  const Value sequence(Value::Sequence{seven});
  const Value map(Value::Map{.keys = seven, .values = seven});
  EXPECT_TRUE(Value().is_none() && Value(seven).is_tensor());
  EXPECT_TRUE(sequence.is_sequence() && map.is_map());
  EXPECT_EQ(sequence.sequence().at(0).tensor().data(), map.map().keys.data());
  EXPECT_EQ(fingerprint(sequence.sequence()), "92f700c2b77a6771017f264668df4b1c");

  const Type type{.kind = Type::Kind::kSequence,
                  .element = ElementType::kUndefined,
                  .contents = {Type::tensor(ElementType::kInt64)}};
  EXPECT_EQ(to_string(type), "sequence<int64>");
  EXPECT_FALSE(type.is_tensor());
}

template <class Enum>
void expect_counting_from_zero(std::initializer_list<Enum> values) {
  int expected = 0;
  for (const Enum value : values) {
    EXPECT_EQ(static_cast<int>(value), expected++);
  }
}

TEST(ReleasedApi, ElementTypesKeepTheirNumbers) {
  using enum ElementType;
  expect_counting_from_zero(
      {kUndefined,      kFloat32,  kUInt8,        kInt8,           kUInt16,
       kInt16,          kInt32,    kInt64,        kString,         kBool,
       kFloat16,        kFloat64,  kUInt32,       kUInt64,         kComplex64,
       kComplex128,     kBFloat16, kFloat8E4M3FN, kFloat8E4M3FNUZ, kFloat8E5M2,
       kFloat8E5M2FNUZ, kUInt4,    kInt4,         kFloat4E2M1,     kFloat8E8M0,
       kUInt2,          kInt2});
  EXPECT_GT(kElementTypeCount, static_cast<int>(kInt2));
  EXPECT_EQ(name_of(kElementTypeOf<double>), "float64");
  EXPECT_EQ(size_of(kBFloat16), 2U);
}

TEST(ReleasedApi, ErrorCodesAndKindsKeepTheirNumbers) {
  using enum ErrorCode;
  using enum Type::Kind;
  expect_counting_from_zero({kInvalidArgument, kFileNotFound, kIo, kMalformedFile, kInvalidModel,
                             kUnsupported, kRunFailed, kOutOfMemory, kCancelled, kLimitExceeded});
  expect_counting_from_zero({kUnknown, kTensor, kSequence, kMap, kOptional});
  const std::runtime_error& error = Error(kIo, "message");
  EXPECT_STREQ(error.what(), "message");
}

TEST(ReleasedApi, ALimitIsSetAndRead) {
  const std::uint64_t before = limits().at("rank");
  set_limit("rank", 100);
  EXPECT_EQ(limits().at("rank"), 100U);
  set_limit("rank", before);
}

TEST(ReleasedApi, TheBuildDescribesItself) {
  EXPECT_FALSE(version().empty());
  EXPECT_GE(numerics_version(), 1);
  EXPECT_EQ(std::ranges::count(backends(), "cpu"), 1);
  EXPECT_EQ(std::ranges::count(targets(), default_target()), 1);
}

}  // namespace
}  // namespace samebit
