#include "loaded_bundle.h"

#include <future>

#include "errors.h"

namespace twite::llm {

Result<std::shared_ptr<const LoadedBundle>> LoadedBundle::load(const std::string& path,
                                                               const CompileOptions& options) {
  LLM_ASSIGN(Bundle bundle, Bundle::open(path));
  // Much of compiling keeps to one thread, so a second can read the tokenizer meanwhile.
  auto reading = std::async(
      options.threads == 1 ? std::launch::deferred : std::launch::async | std::launch::deferred,
      &Bundle::load_tokenizer, &bundle);
  Result<Graphs> graphs = Graphs::compile(bundle, options);
  LLM_ASSIGN(std::unique_ptr<const Tokenizer> tokenizer, reading.get());
  LLM_TRY(graphs.status());
  return std::make_shared<const LoadedBundle>(std::move(bundle), std::move(tokenizer),
                                              *std::move(graphs));
}

LoadedBundle::LoadedBundle(Bundle bundle, std::unique_ptr<const Tokenizer> tokenizer, Graphs graphs)
    : bundle_(std::move(bundle)),
      tokenizer_(std::move(tokenizer)),
      graphs_(std::move(graphs)),
      format_(ChatFormat::of(bundle_.metadata, *tokenizer_)) {}

Result<uint64_t> LoadedBundle::digest() const {
  const std::lock_guard lock(digest_mutex_);
  if (!digest_) {
    LLM_ASSIGN(digest_, bundle_.digest());
  }
  return *digest_;
}

Result<std::unique_ptr<Decoder>> LoadedBundle::take_decoder() const {
  if (const std::lock_guard lock(spare_mutex_); spare_ != nullptr) return std::move(spare_);
  const NamedTokens& padding = metadata().padding;
  const int32_t id =
      padding.ids.empty() ? tokenizer_->find(padding.text).value_or(0) : padding.ids[0];
  return Decoder::create(graphs_, id >= 0 && id < graphs_.vocabulary_size ? id : 0);
}

void LoadedBundle::give_back(std::unique_ptr<Decoder> decoder) const {
  // Graphs that show no state keep it in their session.
  if (graphs_.states.empty()) return;
  decoder->clear();
  decoder->session().withdraw_cancel();
  decoder->session().set_profiling(false);
  const std::lock_guard lock(spare_mutex_);
  std::swap(spare_, decoder);
}

}  // namespace twite::llm
