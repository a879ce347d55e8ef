# shellcheck shell=bash
# What examples/quickstart.sh, tests/run and the scripts in .ci share. The caller sets source_root.
: "${source_root:?}"

# shellcheck disable=SC2034
build_packages=(g++ cmake ninja-build libssl-dev zlib1g-dev liblzma-dev libbz2-dev libzstd-dev libexpat1-dev libutf8proc-dev
  libasio-dev libcli11-dev nlohmann-json3-dev doctest-dev)
# shellcheck disable=SC2034
test_packages=(python3-venv git openssl apt-utils gnupg gpgv util-linux parallel fsverity gcc curl createrepo-c rpm
  reprepro umoci zstd systemd openssh-server openssh-client strace)

# Installs those of the Debian packages that are missing, and says so.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu, so see to these yourself: $*"
    return
  fi
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing missing packages: ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Builds one target in build/. The other arguments go to CMake.
build_target() {
  local target=$1 first_time=()
  shift
  [[ -e $source_root/build/CMakeCache.txt ]] || first_time=(-G Ninja)
  cmake -S "$source_root" -B "$source_root/build" "${first_time[@]}" "$@"
  cmake --build "$source_root/build" --parallel "$(nproc)" --target "$target"
}

# Builds targets without CUDA in build/NAME: build_variant NAME "TARGET..." [CMake arguments].
build_variant() {
  local folder=$source_root/build/$1 targets
  read -ra targets <<<"$2"
  shift 2
  cmake -S "$source_root" -B "$folder" -G Ninja --log-level=WARNING -DFALCONGPU_CUDA=OFF "$@"
  cmake --build "$folder" --parallel "$(nproc)" --target "${targets[@]}"
}

# One build in build/fuzz serves the fuzzers and the tests under ASan with UBSan.
build_address_variant() {
  build_variant fuzz "$1" -DCMAKE_CXX_COMPILER=clang++ -DFALCONGPU_QUICK_BUILD=ON \
    -DFALCONGPU_SANITIZE=fuzzer-no-link,address,undefined
}

# Finds the outside test data. CI must have it; elsewhere its tests are skipped, and say so.
find_test_data() {
  local folder=${FALCONGPU_TEST_DATA:-$source_root/../shared}
  if [[ -d $folder/vectors && -d $folder/manifests ]]; then
    FALCONGPU_TEST_DATA=$(realpath "$folder")
    export FALCONGPU_TEST_DATA
  elif [[ ${CI:-} == true || -n ${FALCONGPU_TEST_DATA:-} ]]; then
    echo "The outside test data is missing: set FALCONGPU_TEST_DATA to the folder with vectors/ and manifests/" >&2
    exit 1
  else
    skipped+=("the tests of outside vectors, for want of FALCONGPU_TEST_DATA")
  fi
}

skipped=()
# Skips what needs a program that is not there. CI must have it.
have_or_skip() {
  command -v "$1" >/dev/null && return
  if [[ ${CI:-} == true ]]; then
    echo "CI needs $1 on the PATH, for $2" >&2
    exit 1
  fi
  skipped+=("$2, for want of $1")
  return 1
}

list_skipped() {
  ((${#skipped[@]} == 0)) || printf 'SKIPPED: %s\n' "${skipped[@]}"
}

# Installs a file of Python requirements into build/venv, unless that was done before.
install_python_packages() {
  local venv=$source_root/build/venv
  local record=$venv/installed-${1//\//-}
  cmp -s "$source_root/$1" "$record" && return
  echo "Installing the Python packages of $1 into build/venv"
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$source_root/$1"
  cp "$source_root/$1" "$record"
}
