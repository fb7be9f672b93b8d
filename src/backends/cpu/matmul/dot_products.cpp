#include "backends/cpu/matmul/dot_products.h"

#include <algorithm>

#include "backends/cpu/direct_task.h"
#include "backends/cpu/matmul/batch_product.h"
#include "backends/cpu/matmul/kernels/integer_dots.h"

namespace twite::internal::cpu {
namespace {

// For so few multiply-adds, plain loops are done before a kernel would have started.
constexpr int64_t kTinyProduct = 64;

int64_t depth_of(const Shape& left, const BatchMatMulAttributes& attributes) {
  return left[left.rank() - (attributes.transpose_left ? 2 : 1)];
}

// A unit of work is one of the batch.
template <class T>
class DotProducts {
 public:
  DotProducts(const PlanContext& context, const Step& step, const BatchMatMulAttributes& attributes,
              Isa isa, double factor, Encoding encoding)
      : step_(step),
        add_(TWITE_KERNEL(isa, add_dot_products, T)),
        factor_(factor),
        encoding_(encoding) {
    const Value& left = context.values[step.inputs[0]];
    const Value& right = context.values[step.inputs[1]];
    const Shape& output = context.values[step.outputs[0]].shape;
    batches_ = batch_axes(output);
    left_ = broadcast_strides(left.shape);
    right_ = broadcast_strides(right.shape);
    left_zero_ = left.quantization().zero_point();
    right_zero_ = right.quantization().zero_point();
    rows_ = output[output.rank() - 2];
    columns_ = output.last();
    depth_ = depth_of(left.shape, attributes);
    if (attributes.transpose_left) std::swap(left_.row, left_.column);
    if (attributes.transpose_right) std::swap(right_.row, right_.column);
    sums_ = layout_.add<int64_t>(columns_);
    for (auto& part : parts_) part = layout_.add<int16_t>(depth_);
  }

  Workload load() const {
    const int64_t products = batches_.count() * rows_ * columns_ * depth_;
    return {batches_.count(), static_cast<double>(products) / 8, layout_.bytes(), products};
  }

  void operator()(std::span<Value> values, const Share& share) const {
    T* output = data_of<T>(values[step_.outputs[0]]) + share.first * rows_ * columns_;
    for (int64_t batch = share.first; batch < share.end; ++batch) {
      const T* row = data_of<T>(values[step_.inputs[0]]) + left_.offset_of(batches_, batch);
      const T* columns = data_of<T>(values[step_.inputs[1]]) + right_.offset_of(batches_, batch);
      if (rows_ * columns_ * depth_ <= kTinyProduct) {
        multiply_tiny(output, row, columns);
      } else {
        multiply_row(output, row, columns, share.scratch);
      }
      output += rows_ * columns_;
    }
  }

 private:
  void multiply_tiny(T* __restrict output, const T* left, const T* right) const {
    int32_t centred[kTinyProduct];
    for (int64_t m = 0; m < rows_; ++m, left += left_.row) {
      for (int64_t k = 0; k < depth_; ++k) centred[k] = left[k * left_.column] - left_zero_;
      for (int64_t n = 0; n < columns_; ++n) {
        const T* const column = right + n * right_.column;
        int64_t sum = 0;
        for (int64_t k = 0; k < depth_; ++k)
          sum += int64_t{centred[k]} * (column[k * right_.row] - right_zero_);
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
    for (int64_t k = 0; k < depth_; ++k) {
      const int32_t centred = row[k] - left_zero_;
      row_sum += centred;
      low[k] = static_cast<int16_t>(sizeof(T) == 1 ? centred : centred & 255);
      if (sizeof(T) > 1) high[k] = static_cast<int16_t>(centred >> 8);
    }
    std::fill_n(sums, columns_, -row_sum * right_zero_);
    add_(sums, low, 1, columns, columns_, depth_);
    if (sizeof(T) > 1) add_(sums, high, 256, columns, columns_, depth_);
    for (int64_t n = 0; n < columns_; ++n)
      output[n] = static_cast<T>(round_sum(static_cast<double>(sums[n]) * factor_, encoding_));
  }

  const Step& step_;
  void (*add_)(int64_t*, const int16_t*, int64_t, const T*, int64_t, int64_t);
  double factor_;
  Encoding encoding_;
  Shape batches_;
  Strides left_;
  Strides right_;
  int32_t left_zero_;
  int32_t right_zero_;
  int64_t rows_;
  int64_t columns_;
  int64_t depth_;
  ScratchLayout layout_;
  ScratchLayout::Part<int64_t> sums_;
  ScratchLayout::Part<int16_t> parts_[2];
};

}  // namespace

bool suits_dot_products(const PlanContext& context, const Step& step,
                        const BatchMatMulAttributes& attributes) {
  const Value& left = context.values[step.inputs[0]];
  const Shape& output = context.values[step.outputs[0]].shape;
  const int64_t rows = output[output.rank() - 2];
  const int64_t depth = depth_of(left.shape, attributes);
  return context.values[step.inputs[1]].type() == left.type() && depth > 0 && depth <= (1 << 15) &&
         ((rows == 1 && attributes.transpose_right) ||
          rows * output.last() <= kTinyProduct / depth);
}

TaskResult plan_dot_products(const PlanContext& context, const Step& step,
                             const BatchMatMulAttributes& attributes, Isa isa, double factor,
                             Encoding encoding) {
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
