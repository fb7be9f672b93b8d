// Reads FlatBuffer tables by slot number, with no generated code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "twite/status.h"

namespace twite::internal {

class Table;

// Has FlatBuffers' verifier check each table and field as it is read. After a failure, reads give
// defaults and status() gives the error, so callers read first and ask once.
class FlatFile {
 public:
  explicit FlatFile(std::span<const std::byte> bytes);
  ~FlatFile();

  Table root();
  Status status() const;

  // Tables can share data, so a small file can ask for much copying. Past 16 times its own
  // size, or what the system has room for, this fails the file and returns false.
  bool may_copy(uint64_t bytes);

  // Counts another of the model's files in that size.
  void add_external_bytes(uint64_t bytes) { model_bytes_ += bytes; }

 private:
  friend class Table;

  // Holds FlatBuffers' own, which is a class in some versions and an alias in others.
  struct Verifier;

  Table open(const uint8_t* offset_field);
  bool verify(bool passed);
  Status make_room();

  std::span<const std::byte> bytes_;
  std::unique_ptr<Verifier> verifier_;
  uint64_t model_bytes_;
  uint64_t copied_ = 0;
  uint64_t room_for_copies_ = 0;
  bool is_damaged_ = false;
  Status excess_;
};

// A table that is absent, or damaged, has every field at its default.
class Table {
 public:
  Table() = default;

  bool exists() const { return table_ != nullptr; }

  // Refuses a field whose slot's bit is not in `known_slots`. It comes from a later schema, and may
  // change a result. `name` is what the message calls the table.
  Status refuse_unknown_fields(uint32_t known_slots, const char* name) const;

  template <class T>
  T scalar(int slot, T fallback = {}) const {
    if (const void* field = find(slot, sizeof(T))) std::memcpy(&fallback, field, sizeof(T));
    return fallback;
  }

  // Of a list that the caller will copy. They may not be aligned.
  std::span<const std::byte> elements(int slot, size_t element_bytes) const;

  template <class T>
  std::vector<T> list(int slot) const {
    const std::span<const std::byte> stored = elements(slot, sizeof(T));
    if (stored.empty()) return {};
    std::vector<T> list(stored.size() / sizeof(T));
    std::memcpy(list.data(), stored.data(), stored.size());
    return list;
  }

  std::span<const std::byte> bytes(int slot) const { return vector(slot, 1); }
  std::string text(int slot) const;
  Table table(int slot) const;
  std::vector<Table> tables(int slot) const;
  size_t table_count(int slot) const {
    return vector(slot, sizeof(uint32_t)).size() / sizeof(uint32_t);
  }

 private:
  friend class FlatFile;
  Table(FlatFile* file, const uint8_t* table) : file_(file), table_(table) {}

  const uint8_t* find(int slot, size_t bytes) const;
  std::span<const std::byte> vector(int slot, size_t element_bytes) const;

  FlatFile* file_ = nullptr;
  const uint8_t* table_ = nullptr;
};

}  // namespace twite::internal
