#pragma once

#include <vector>

#include "compat/tflite_c/interpreter.h"

struct TfLiteSignatureRunner {
  // The names are views of the model's own, which end in a zero.
  using Entries = std::vector<twite::SignatureInfo::Entry>;

  const TfLiteInterpreter& interpreter;
  twite::internal::tflite_c::GraphView& graph;
  Entries inputs;
  Entries outputs;
};
