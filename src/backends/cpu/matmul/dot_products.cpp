#include "backends/cpu/matmul/dot_products.h"

#include <algorithm>

#include "backends/cpu/direct_task.h"
#include "backends/cpu/matmul/batch_product.h"
#include "backends/cpu/matmul/kernels/integer_dots.h"

namespace twite::internal::cpu {
namespace {

// For so few multiply-adds, plain loops are done before a kernel would have started.
constexpr int64_t kTinyProduct = 64;

// A unit of work is one of the batch.
template <class T>
class DotProducts {
 public:
  DotProducts(const PlanContext& context, const Step& step, const BatchMatMulAttributes& attributes,
              Isa isa, double factor, Encoding encoding)
      : step_(step),
        add_(TWITE_KERNEL(isa, add_dot_products, T)),
        factor_(factor),
        encoding_(encoding),
        shape_(context.values, step, attributes) {
    const Value& left = context.values[step.inputs[0]];
    const Value& right = context.values[step.inputs[1]];
    left_zero_ = left.quantization().zero_point();
    right_zero_ = right.quantization().zero_point();
    sums_ = layout_.add<int64_t>(shape_.columns);
    for (auto& part : parts_) part = layout_.add<int16_t>(shape_.depth);
  }

  Workload load() const {
    const int64_t products = shape_.multiply_adds();
    return {shape_.batches.count(), static_cast<double>(products) / 8, layout_.bytes(), products};
  }

  void operator()(std::span<Value> values, const Share& share) const {
    T* output = data_of<T>(values[step_.outputs[0]]) + share.first * shape_.rows * shape_.columns;
    for (int64_t batch = share.first; batch < share.end; ++batch) {
      const T* row =
          data_of<T>(values[step_.inputs[0]]) + shape_.left.offset_of(shape_.batches, batch);
      const T* columns =
          data_of<T>(values[step_.inputs[1]]) + shape_.right.offset_of(shape_.batches, batch);
      if (shape_.rows * shape_.columns * shape_.depth <= kTinyProduct) {
        multiply_tiny(output, row, columns);
      } else {
        multiply_row(output, row, columns, share.scratch);
      }
      output += shape_.rows * shape_.columns;
    }
  }

 private:
  void multiply_tiny(T* __restrict output, const T* left, const T* right) const {
    int32_t centred[kTinyProduct];
    for (int64_t m = 0; m < shape_.rows; ++m, left += shape_.left.row) {
      for (int64_t k = 0; k < shape_.depth; ++k)
        centred[k] = left[k * shape_.left.column] - left_zero_;
      for (int64_t n = 0; n < shape_.columns; ++n) {
        const T* const column = right + n * shape_.right.column;
        int64_t sum = 0;
        for (int64_t k = 0; k < shape_.depth; ++k)
          sum += int64_t{centred[k]} * (column[k * shape_.right.row] - right_zero_);
        *output++ = static_cast<T>(round_sum(static_cast<double>(sum) * factor_, encoding_));
      }
    }
  }

  // A 16-bit row is too large for the kernel, which takes its low and its high bytes in turn.
  void multiply_row(T* output, const T* row, const T* columns, std::byte* scratch) const {
    int16_t* const low = parts_[0].in(scratch);
    int16_t* const high = parts_[1].in(scratch);
    int64_t* const sums = sums_.in(scratch);
    int64_t row_sum = 0;
    for (int64_t k = 0; k < shape_.depth; ++k) {
      const int32_t centred = row[k] - left_zero_;
      row_sum += centred;
      low[k] = static_cast<int16_t>(sizeof(T) == 1 ? centred : centred & 255);
      if (sizeof(T) > 1) high[k] = static_cast<int16_t>(centred >> 8);
    }
    std::fill_n(sums, shape_.columns, -row_sum * right_zero_);
    add_(sums, low, 1, columns, shape_.columns, shape_.depth);
    if (sizeof(T) > 1) add_(sums, high, 256, columns, shape_.columns, shape_.depth);
    for (int64_t n = 0; n < shape_.columns; ++n)
      output[n] = static_cast<T>(round_sum(static_cast<double>(sums[n]) * factor_, encoding_));
  }

  const Step& step_;
  void (*add_)(int64_t*, const int16_t*, int64_t, const T*, int64_t, int64_t);
  double factor_;
  Encoding encoding_;
  ProductShape shape_;
  int32_t left_zero_;
  int32_t right_zero_;
  ScratchLayout layout_;
  ScratchLayout::Part<int64_t> sums_;
  ScratchLayout::Part<int16_t> parts_[2];
};

}  // namespace

bool suits_dot_products(const PlanContext& context, const Step& step,
                        const BatchMatMulAttributes& attributes) {
  const Value& left = context.values[step.inputs[0]];
  const ProductShape shape(context.values, step, attributes);
  return context.values[step.inputs[1]].type() == left.type() && shape.depth > 0 &&
         shape.depth <= (1 << 15) &&
         ((shape.rows == 1 && attributes.transpose_right) ||
          shape.rows * shape.columns <= kTinyProduct / shape.depth);
}

[[gnu::cold]] TaskResult plan_dot_products(const PlanContext& context, const Step& step,
                                           const BatchMatMulAttributes& attributes, Isa isa,
                                           double factor, Encoding encoding) {
  const auto plan_for = [&]<class T>(T /*type*/) {
    DotProducts<T> work(context, step, attributes, isa, factor, encoding);
    const Workload load = work.load();
    return make_task(context, load, std::move(work));
  };
  const DataType type = context.values[step.inputs[0]].type();
  if (type == DataType::kInt16) return plan_for(int16_t{});
  return type == DataType::kInt8 ? plan_for(int8_t{}) : plan_for(uint8_t{});
}

}  // namespace twite::internal::cpu
