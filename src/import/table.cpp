#include "import/table.h"

#include <flatbuffers/flatbuffers.h>

#include <algorithm>

#include "base/errors.h"
#include "graph/limits.h"

namespace twite::internal {

static_assert(FLATBUFFERS_LITTLEENDIAN, "tensor data is used as the file stores it");

constexpr uint64_t kMostGrowth = 16;

// It need not count tables, since may_copy() bounds them, nor limit depth, since the reader never
// recurses.
struct FlatFile::Verifier {
  explicit Verifier(std::span<const std::byte> bytes)
      : checks(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), UINT32_MAX,
               UINT32_MAX) {}

  flatbuffers::Verifier checks;
};

// A file past 2 GiB keeps its tables at the front, and only buffers behind them.
FlatFile::FlatFile(std::span<const std::byte> bytes)
    : bytes_(bytes.first(std::min<size_t>(bytes.size(), INT32_MAX - 1))),
      verifier_(std::make_unique<Verifier>(bytes_)),
      model_bytes_(bytes.size()) {}

FlatFile::~FlatFile() = default;

Table FlatFile::root() { return open(reinterpret_cast<const uint8_t*>(bytes_.data())); }

Status FlatFile::status() const {
  TWITE_TRY(excess_);
  TWITE_REQUIRE(!is_damaged_,
                "the model is truncated or damaged: its FlatBuffer fails verification");
  return {};
}

bool FlatFile::may_copy(uint64_t bytes) {
  if (is_damaged_) return false;
  copied_ += bytes;
  if (copied_ > room_for_copies_) excess_ = make_room();
  return verify(excess_.ok());
}

Status FlatFile::make_room() {
  const uint64_t most = model_bytes_ * kMostGrowth + (1 << 20);
  TWITE_REQUIRE(copied_ <= most,
                "the model is damaged: its tables share so much that they come to more than ",
                kMostGrowth, " times its size");
  room_for_copies_ = std::min(most, copied_ + copied_ / 4 + (128 << 10));
  // A vector that grows holds its old and its new memory for a moment.
  return expect_room(2 * room_for_copies_);
}

bool FlatFile::verify(bool passed) {
  is_damaged_ = is_damaged_ || !passed;
  return !is_damaged_;
}

Table FlatFile::open(const uint8_t* offset_field) {
  // About what the reader keeps for a table.
  constexpr size_t kTableCost = 64;
  const auto* start = reinterpret_cast<const uint8_t*>(bytes_.data());
  const size_t offset = verifier_->checks.VerifyOffset(static_cast<size_t>(offset_field - start));
  if (!verify(offset != 0) || !may_copy(kTableCost)) return {};
  const auto* table = reinterpret_cast<const flatbuffers::Table*>(offset_field + offset);
  if (!verify(table->VerifyTableStart(verifier_->checks) && verifier_->checks.EndTable()))
    return {};
  return {this, offset_field + offset};
}

Status Table::refuse_unknown_fields(uint32_t known_slots, const char* name) const {
  if (table_ == nullptr) return {};
  // A vtable has its own size, its table's size, and then each slot's offset, or 0.
  const auto* vtable = reinterpret_cast<const flatbuffers::voffset_t*>(
      reinterpret_cast<const flatbuffers::Table*>(table_)->GetVTable());
  const int slots = vtable[0] / 2 - 2;
  constexpr int kMaskBits = 32;
  // Any number of tables can share one long vtable.
  if (slots > kMaskBits && !file_->may_copy(vtable[0])) return file_->status();
  for (int slot = 0; slot < slots; ++slot) {
    TWITE_REFUSE_UNLESS(
        vtable[2 + slot] == 0 || (slot < kMaskBits && (known_slots >> slot & 1) != 0), "field ",
        slot, " of its ", name, " table is unknown to this Twite, and may change a result");
  }
  return {};
}

const uint8_t* Table::find(int slot, size_t bytes) const {
  if (table_ == nullptr || slot < 0) return nullptr;
  const size_t offset = reinterpret_cast<const flatbuffers::Table*>(table_)->GetOptionalFieldOffset(
      flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(slot)));
  if (offset == 0) return nullptr;
  const auto* start = reinterpret_cast<const uint8_t*>(file_->bytes_.data());
  const size_t position = table_ - start + offset;
  return file_->verify(file_->verifier_->checks.Verify(position, bytes)) ? start + position
                                                                         : nullptr;
}

std::span<const std::byte> Table::vector(int slot, size_t element_bytes) const {
  const uint8_t* field = find(slot, sizeof(flatbuffers::uoffset_t));
  if (field == nullptr) return {};
  const auto* start = reinterpret_cast<const uint8_t*>(file_->bytes_.data());
  const size_t offset = file_->verifier_->checks.VerifyOffset(static_cast<size_t>(field - start));
  const uint8_t* length = field + offset;
  if (!file_->verify(offset != 0 &&
                     file_->verifier_->checks.VerifyVectorOrString(length, element_bytes))) {
    return {};
  }
  return {reinterpret_cast<const std::byte*>(length + sizeof(flatbuffers::uoffset_t)),
          flatbuffers::ReadScalar<flatbuffers::uoffset_t>(length) * element_bytes};
}

std::span<const std::byte> Table::elements(int slot, size_t element_bytes) const {
  const std::span<const std::byte> stored = vector(slot, element_bytes);
  return stored.empty() || file_->may_copy(stored.size()) ? stored : stored.first(0);
}

std::string Table::text(int slot) const {
  const std::span<const std::byte> stored = elements(slot, 1);
  return {reinterpret_cast<const char*>(stored.data()), stored.size()};
}

Table Table::table(int slot) const {
  const uint8_t* field = find(slot, sizeof(flatbuffers::uoffset_t));
  return field == nullptr ? Table() : file_->open(field);
}

std::vector<Table> Table::tables(int slot) const {
  constexpr size_t kOffsetBytes = sizeof(flatbuffers::uoffset_t);
  const std::span<const std::byte> offsets = vector(slot, kOffsetBytes);
  std::vector<Table> result;
  for (size_t at = 0; at < offsets.size(); at += kOffsetBytes) {
    result.push_back(file_->open(reinterpret_cast<const uint8_t*>(&offsets[at])));
    if (!result.back().exists()) return {};
  }
  return result;
}

}  // namespace twite::internal
