// What NumPy itself writes and reads is tested in tests/python/test_cli_inputs.py.
#include "formats/data/value_file.h"

#include <gtest/gtest.h>

#include "formats/data/npy.h"
#include "formats/data/value_proto.h"
#include "testing/file_bytes.h"

namespace samebit::formats {
namespace {

using namespace std::string_literals;
using testing::bytes_field;
using testing::error_of;
using testing::for_each_damaged;
using testing::number_field;

std::string npy_of(const std::string& header, const std::string& data) {
  return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + data;
}

std::string fortran_npy() {
  return npy_of("{'descr': '>i2', 'fortran_order': True, 'shape': (2L, 3L), }\n",
                "\0\1\0\4\0\2\0\5\0\3\0\6"s);
}

std::string map_proto() {
  const auto item = [](int value) {
    return bytes_field(3, number_field(2, 7) + number_field(7, value));
  };
  return bytes_field(1, "m") + number_field(2, 8) + bytes_field(4, "a") + bytes_field(4, "b") +
         bytes_field(5, number_field(2, 1) + item(5) + item(6));
}

Value parse_map(const std::string& bytes) {
  return parse_value(share(bytes), {.kind = Type::Kind::kMap}, {});
}

TEST(Npy, ReadsBigEndianFortranOrderFromPython2) {
  const Tensor tensor = parse_npy(share(fortran_npy()));
  EXPECT_EQ(tensor.shape(), (Shape{2, 3}));
  EXPECT_TRUE(std::ranges::equal(tensor.elements<std::int16_t>(), std::vector{1, 2, 3, 4, 5, 6}));
}

TEST(Npy, ChecksTheShapeAgainstTheDataBeforeAllocating) {
  for (const std::string type : {"<f4", "<U3", "|S0"}) {
    const std::string file =
        npy_of("{'descr': '" + type + "', 'fortran_order': False, 'shape': (100000000000,)}", "");
    EXPECT_TRUE(error_of([&] { parse_npy(share(file)); }, "but there are 0"));
  }
}

TEST(Npy, DamagedBytesLoadOrGiveAnError) {
  const std::string strings =
      npy_of("{'descr': '<U1', 'fortran_order': True, 'shape': (2, 1)}", "a\0\0\0b\0\0\0"s);
  for (const std::string& file : {fortran_npy(), strings}) {
    EXPECT_GE(for_each_damaged(file, [](const std::string& bytes) { parse_npy(share(bytes)); }),
              std::ssize(file));
  }
}

TEST(Npz, DamageNeverChangesAnArray) {
  const std::filesystem::path path = ::testing::TempDir() + "samebit_damage.npz";
  const std::vector<NamedValue> values = {{"x", Tensor::of<std::uint8_t>({3}, {'a', 'b', 'c'})}};
  write_npz(path, values);
  const std::string file(read_file(path).view);
  std::filesystem::remove(path);
  ASSERT_EQ(parse_zip(share(file)).at(0).name, "x.npy");
  for_each_damaged(file, [](const std::string& bytes) {
    for (const ZipMember& member : parse_zip(share(bytes))) {
      EXPECT_TRUE(member.bytes.view.ends_with("\nabc"));
    }
  });
}

TEST(ValueProto, ReadsAMap) {
  const Value value = parse_map(map_proto());
  EXPECT_EQ(value.map().keys.elements<std::string>()[1], "b");
  EXPECT_EQ(value.map().values.elements<std::int64_t>()[1], 6);
  EXPECT_EQ(parse_value_name(map_proto(), {.kind = Type::Kind::kMap}), "m");
}

TEST(ValueProto, ReadsSequencesAndOptionals) {
  const std::string tensor = number_field(1, 1) + number_field(2, 7) + number_field(7, 4);
  const Type sequence = {.kind = Type::Kind::kSequence};
  const Type optional = {.kind = Type::Kind::kOptional};
  const std::string one = number_field(2, 1) + bytes_field(3, tensor);
  EXPECT_EQ(to_string(parse_value(share(one + bytes_field(3, tensor)), sequence, {})),
            "a sequence of 2");
  EXPECT_EQ(to_string(parse_value(share(one), optional, {})), "int64[1]");
  EXPECT_EQ(to_string(parse_value(share(tensor), optional, {})), "int64[1]");
  EXPECT_TRUE(parse_value(share(number_field(2, 0)), optional, {}).is_none());
  EXPECT_TRUE(error_of([&] { parse_value(share(tensor), sequence, {}); }, "it holds a tensor"));
}

TEST(ValueProto, DamagedBytesLoadOrGiveAnError) {
  EXPECT_GT(for_each_damaged(map_proto(), [](const std::string& bytes) { parse_map(bytes); }), 0);
}

}  // namespace
}  // namespace samebit::formats
