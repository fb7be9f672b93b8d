// The ways to compute a product, and the choice among them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backends/gpu/device.h"

namespace twite::internal::gpu {

// A crew that shares its operands is this many invocations across, and as many down.
inline constexpr int kCrewSide = 8;
inline constexpr int kCrew = kCrewSide * kCrewSide;

struct ProductExtents {
  int64_t matrices;
  int64_t pixels;
  int64_t slices;
  int64_t taps;
  int64_t steps;  // Slices of depth, for each tap.
  bool is_transposed;
  bool has_byte_operands = false;
};

struct ProductVariant {
  enum class Method : uint8_t {
    kRegisters,   // Each invocation loads what it needs.
    kTeams,       // The same, but a team splits each sum.
    kBroadcasts,  // The same, but a subgroup loads its weights once.
    kShared,      // A group loads its operands once, into shared memory.
  };

  int shared_slices() const;

  // The tile of one job, which a whole group does if it is shared.
  int pixels_of_job() const { return method == Method::kShared ? kCrewSide * pixels : pixels; }
  int slices_of_job() const { return method == Method::kShared ? kCrewSide * slices : slices; }

  const char* name;
  Method method;

  // The sums that an invocation keeps in registers.
  int pixels;
  int slices;

  int steps;  // Those that shared memory holds at a time.

  // Whether it is likely to be fast. It is right either way.
  bool (*suits)(const ProductVariant&, const ProductExtents&, const DeviceInfo&);
};

std::span<const ProductVariant> product_variants();

struct ProductChoice {
  // The members of a team that split one tap's steps.
  int crew() const;

  // Of each invocation's loop over steps.
  int64_t rounds() const;
  int64_t iterations() const;

  const ProductVariant* variant;
  ProductExtents extents;  // With dot products, a step has four times the terms.
  int team = 1;            // The invocations of a job.
  int group = 0;           // If they share memory.
  bool uses_dot = false;
  bool reads_images = false;
};

// All that can run the product on the device, the likeliest to be fast first. If there is none,
// this gives one that assembly will refuse.
std::vector<ProductChoice> product_choices(const ProductExtents& extents, const DeviceInfo& device);

}  // namespace twite::internal::gpu
