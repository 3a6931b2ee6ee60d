#include <array>

#include "ort_abi/test_support.h"

namespace samebit::testing {
namespace {

class Values : public OrtTest {
 protected:
  Ort::Value strings(const std::vector<const char*>& texts, std::vector<std::int64_t> shape) {
    Ort::Value value = Ort::Value::CreateTensor(allocator, shape.data(), shape.size(),
                                                ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING);
    value.FillStringTensor(texts.data(), texts.size());
    return value;
  }

  OrtStatus* try_view(std::size_t bytes, std::vector<std::int64_t> shape, int type = 1) {
    OrtValue* value = nullptr;
    return api.CreateTensorWithDataAsOrtValue(memory, buffer.data(), bytes, shape.data(),
                                              shape.size(), ONNXTensorElementDataType(type),
                                              &value);
  }

  std::array<char, 8> buffer{};
};

TEST_F(Values, RefuseBuffersAndShapesThatDoNotFit) {
  EXPECT_TRUE(
      fails(try_view(8, {3}), ORT_INVALID_ARGUMENT, "takes 12 bytes, but the buffer has 8"));
  EXPECT_TRUE(fails(try_view(8, {-1, 2}), ORT_INVALID_ARGUMENT, "negative"));
  EXPECT_TRUE(fails(try_view(8, {1}, 0), ORT_INVALID_ARGUMENT, "0 is not an element type"));
  EXPECT_TRUE(fails(try_view(8, {1}, 8), ORT_INVALID_ARGUMENT, "strings"));
  EXPECT_FALSE(Ort::Status(try_view(8, {1LL << 62, 1LL << 62})).IsOK());
  memory = Ort::MemoryInfo("Cuda", OrtDeviceAllocator, 0, OrtMemTypeDefault);
  EXPECT_TRUE(fails(try_view(8, {2}), ORT_INVALID_ARGUMENT, "not in 'Cuda'"));
}

TEST_F(Values, GiveTheAddressOfAnElementWithinTheShape) {
  std::vector<std::int16_t> elements = {1, 2, 3, 4, 5, 6};
  Ort::Value value = view(elements, {2, 3});
  EXPECT_TRUE(value.GetTensorMemoryInfo() == memory);
  EXPECT_FALSE(value.GetTensorMemoryInfo() == allocator.GetInfo());
  EXPECT_EQ(value.At<std::int16_t>({1, 2}), 6);
  EXPECT_THROW(value.At<std::int16_t>({0, 3}), Ort::Exception);
  EXPECT_THROW(value.At<std::int16_t>({0}), Ort::Exception);
}

TEST_F(Values, PackElementsThatAreNarrowerThanAByte) {
  // The C ABI's number for int2 is ONNX's for uint2.
  Ort::Session session = load(unary_model("Identity", tensor_type(26)));
  std::vector<std::uint8_t> packed = {0b11'10'01'00, 0b11'11'01'10};
  const std::array<std::int64_t, 2> shape = {3, 2};
  const Ort::Value y =
      run(session, Ort::Value::CreateTensor(memory, packed.data(), 2, shape.data(), 2,
                                            ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2));
  EXPECT_EQ(y.GetTensorTypeAndShapeInfo().GetElementType(), ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2);
  EXPECT_EQ(y.GetTensorTypeAndShapeInfo().GetShape(), (std::vector<std::int64_t>{3, 2}));
  EXPECT_EQ(elements_of<std::uint8_t>(y), (std::vector<std::uint8_t>{0b11'10'01'00, 0b01'10}));
}

TEST_F(Values, TakeAnyByteButZeroForTrue) {
  Ort::Session session = load(unary_model("Not", tensor_type(9)));
  std::vector<std::uint8_t> flags = {0, 2};
  const std::array<std::int64_t, 2> shape = {1, 2};
  const Ort::Value y =
      run(session, Ort::Value::CreateTensor(memory, flags.data(), 2, shape.data(), 2,
                                            ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL));
  EXPECT_EQ(elements_of<std::uint8_t>(y), (std::vector<std::uint8_t>{1, 0}));
}

TEST_F(Values, HoldStringsAndRefuseShortBuffersForThem) {
  Ort::Session session = load(unary_model("Identity", tensor_type(8)));
  const Ort::Value y = run(session, strings({"é", "", "three", "4"}, {2, 2}));
  EXPECT_EQ(y.GetStringTensorElement(2), "three");
  EXPECT_EQ(y.GetTensorData<std::string>()[2], "three");
  ASSERT_EQ(y.GetStringTensorDataLength(), 8);
  std::array<std::size_t, 4> offsets{};
  y.GetStringTensorContent(buffer.data(), 8, offsets.data(), 4);
  EXPECT_EQ(std::string(buffer.data(), 8), "éthree4");
  EXPECT_EQ(offsets, (std::array<std::size_t, 4>{0, 2, 2, 7}));

  constexpr OrtErrorCode kInvalid = ORT_INVALID_ARGUMENT;
  EXPECT_TRUE(
      fails(api.GetStringTensorContent(y, &buffer, 7, offsets.data(), 4), kInvalid, "has 7"));
  EXPECT_TRUE(
      fails(api.GetStringTensorContent(y, &buffer, 8, offsets.data(), 3), kInvalid, "3 offsets"));
  EXPECT_TRUE(fails(api.GetStringTensorElement(y, 4, 2, &buffer), kInvalid, "takes 5 bytes"));
  EXPECT_TRUE(fails(api.GetStringTensorElement(y, 8, 4, &buffer), kInvalid, "no string 4"));
  EXPECT_THROW(strings({"one"}, {2}), Ort::Exception);
}

TEST_F(Values, FillOnlyAsMuchOfAShapeAsThereIsRoomFor) {
  const Ort::TypeInfo type = load(unary_model("Neg")).GetInputTypeInfo(0);
  std::vector<std::int64_t> sizes(1);
  std::vector<const char*> names(1);
  Ort::ThrowOnError(api.GetDimensions(type.GetTensorTypeAndShapeInfo(), sizes.data(), 1));
  Ort::ThrowOnError(api.GetSymbolicDimensions(type.GetTensorTypeAndShapeInfo(), names.data(), 1));
  EXPECT_EQ(sizes[0], -1);
  EXPECT_STREQ(names[0], "batch");
}

TEST_F(Values, PassASequenceOfMapsThatOutlivesItsParts) {
  const std::string map =
      bytes_field(5, number_field(1, 8) + bytes_field(2, bytes_field(1, number_field(1, 1))));
  Ort::Session session = load(unary_model("Identity", bytes_field(4, bytes_field(1, map))));
  const Ort::TypeInfo item =
      session.GetOutputTypeInfo(0).GetSequenceTypeInfo().GetSequenceElementType();
  EXPECT_EQ(item.GetMapTypeInfo().GetMapKeyType(), ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING);

  const Ort::Value sequence = [&] {
    std::vector<float> scores = {0.25F, 0.75F};
    std::vector<Ort::Value> maps;
    maps.push_back(Ort::Value::CreateMap(strings({"dog", "cat"}, {2}), view(scores, {2})));
    return Ort::Value::CreateSequence(maps);
  }();
  const Ort::Value y = run(session, sequence);
  ASSERT_EQ(y.GetCount(), 1);
  EXPECT_EQ(y.GetValue(0, allocator).GetValue(0, allocator).GetStringTensorElement(0), "cat");
  EXPECT_EQ(elements_of<float>(y.GetValue(0, allocator).GetValue(1, allocator)),
            (std::vector{0.75F, 0.25F}));
  EXPECT_THROW(y.GetValue(1, allocator), Ort::Exception);
}

TEST_F(Values, FreeTheMemoryThatTheyAreGivenOnlyIfTheyAreMade) {
  const std::int64_t length = 4;
  void* block = allocator.Alloc(16);
  OrtValue* value = nullptr;
  const auto create = [&](std::size_t size) {
    return api.CreateTensorWithDataAndDeleterAsOrtValue(
        allocator, block, size, &length, 1, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &value);
  };
  EXPECT_TRUE(fails(create(15), ORT_INVALID_ARGUMENT, "takes 16 bytes"));
  Ort::ThrowOnError(create(16));
  EXPECT_EQ(Ort::Value(value).GetTensorRawData(), block);
}

}  // namespace
}  // namespace samebit::testing
