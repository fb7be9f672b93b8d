# shellcheck shell=bash
# The size table of docs/size.md. ./dev reads this file, and lends it its functions.

# measure NAME [OPTION...] builds in build/size/NAME, and sets $bytes to the stripped library's size.
measure() {
  local folder=build/size/$1
  cmake --preset small-arm64 -B "$folder" --log-level=WARNING -DTWITE_BUILD_TESTS=OFF \
    -DTWITE_UNITY_TARGETS= "${@:2}" >&2
  cmake --build "$folder" --parallel "$(nproc)" --target twite_c >&2
  aarch64-linux-gnu-strip -o "$folder/stripped.so" "$folder/lib/libtwite_c.so"
  bytes=$(stat -c %s "$folder/stripped.so")
}

# add_row TITLE BYTES [LIMIT]
add_row() {
  table+=$(printf '\n| %-44s | %9s | %9s |' "$1" "$2" "${3:-}")
  (($2 <= ${3:-$2})) || is_over=1
}

# Prints the table, with the cut rows for the given models or else for one with MobileNetV2's needs.
print_sizes() {
  local bytes everything backend is_over=0 models=() limit='' subject='the models' table
  table=$(printf '| %-44s | %9s | %9s |\n|---|--:|--:|' 'libtwite_c.so for arm64, stripped' Bytes Limit)

  measure full -DTWITE_GLES=OFF -DTWITE_OPENCL=OFF
  everything=$bytes
  add_row 'Everything but the GPU' "$everything" 2100000
  for backend in GLES OPENCL; do
    measure full -DTWITE_GLES=OFF -DTWITE_OPENCL=OFF "-DTWITE_$backend=ON"
    add_row "What ${backend,,} adds" $((bytes - everything)) 300000
  done

  if (($#)); then
    mapfile -t models < <(cd "$caller" && realpath -e -- "$@")
    ((${#models[@]} == $#)) || return 2
  else
    models=("$PWD/build/size/classifier.tflite") subject='int8 MobileNetV2' limit=230000
    .venv/bin/python tests/python/cut_models.py "${models[0]}"
  fi
  local cut=("-DTWITE_COMMAND=$PWD/build/dev/bin/twite" "-DTWITE_MODELS=$(IFS=';' && echo "${models[*]}")")
  measure cut "${cut[@]}" -DTWITE_BACKENDS=cpu,reference
  add_row "Cut to $subject, cpu and reference" "$bytes" "$limit"
  measure cut "${cut[@]}" -DTWITE_BACKENDS=cpu
  add_row "Cut to $subject, cpu" "$bytes"

  echo "$table"
  return "$is_over"
}
