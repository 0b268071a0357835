#!/usr/bin/env bash
# Run tests with kernels compiled for each kind of processor that we support.
#
#     tools/processors.sh PYTHON [PYTEST ARGUMENT]...
#
# PROCESSORS may name fewer kinds. One that this machine is not is emulated by QEMU, on Debian's
# Python for that architecture, which is unpacked under build/ with PYTHON's versions of packages.
set -euo pipefail
cd "$(dirname "$0")/.."
python=$1
tests=(-m pytest --quiet -p no:cacheprovider "${@:2}")
folder=$PWD/build/processors

# Unpack Debian's Python for an architecture. apt gets lists of its own, so this needs no root.
fetch_python() {
    local machine=$1 root=$2 debian=amd64
    [ "$machine" = x86_64 ] || debian=arm64
    mkdir -p "$root"/apt/{lists,archives}/partial
    touch "$root/apt/status"
    local apt=(
        apt-get -qq -o APT::Architecture=$debian -o APT::Architectures=$debian
        -o Dir::State="$root/apt" -o Dir::State::status="$root/apt/status"
        -o Dir::Cache="$root/apt" -o Debug::NoLocking=1
    )
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends python3 libstdc++6
    for package in "$root"/apt/archives/*.deb; do dpkg --extract "$package" "$root"; done
    # Programs look for their loader in /lib, and its absolute link would lead out of the root.
    for lib in lib lib64; do [ -e "$root/$lib" ] || ln -s "usr/$lib" "$root/$lib"; done
    find "$root" -type l -lname '/*' -execdir sh -c 'ln -sfn "$0$(readlink "$1")" "$1"' "$root" {} \;
}

fetch_packages() {
    local machine=$1 root=$2 version
    version=$(readlink "$root/usr/bin/python3")
    "$python" -m pip install --quiet --disable-pip-version-check --no-warn-conflicts --no-compile \
        --target "$root/site" --python-version "${version#python}" --only-binary :all: \
        --platform="manylinux"{2014,_2_27,_2_28}"_$machine" "${@:3}"
    # Bytecode is the same on every processor, and takes ten times as long to make under QEMU.
    "$python" -m compileall -qq -x '/tests?/' "$root/site" "$root/usr/lib/$version" || true
}

# emulate MACHINE CPU: run the tests under QEMU.
emulate() {
    local machine=$1 packages root
    command -v "qemu-$machine" >/dev/null && command -v apt-get >/dev/null || {
        echo "Emulating $machine needs Debian or Ubuntu, with: apt-get install qemu-user" >&2
        exit 1
    }
    packages=$("$python" -c 'import importlib.metadata as m, sys
print(*(f"{name}=={m.version(name)}" for name in sys.argv[1:]))' \
        joblib lazy-loader llvmlite numba numpy psutil pytest scipy)
    root=$folder/$machine
    if [ "$(cat "$root/packages" 2>/dev/null)" != "$packages" ]; then
        rm -rf "$root"
        fetch_python "$machine" "$root"
        fetch_packages "$machine" "$root" $packages
        echo "$packages" >"$root/packages"
    fi
    PYTHONPATH=$PWD/src:$root/site PYTHONHOME=$root/usr \
        "qemu-$machine" -cpu "$2" -L "$root" "$root/usr/bin/python3" "${tests[@]}"
}

# check MACHINE FLAG CPU: run here if this is such a machine with such a flag, else on QEMU's CPU.
check() {
    if [ "$(uname -m)" = "$1" ] && grep -qsw "$2" /proc/cpuinfo; then
        "$python" "${tests[@]}"
    else
        emulate "$1" "$3"
    fi
}

for processor in ${PROCESSORS:-x86-64 avx2 arm sve}; do
    echo "== $processor"
    case $processor in
    x86-64) NUMBA_CPU_NAME=x86-64 NUMBA_CPU_FEATURES= check x86_64 sse2 max ;;
    avx2) NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx2 check x86_64 avx2 max ;;
    arm) NUMBA_CPU_NAME=neoverse-n1 NUMBA_CPU_FEATURES=+neon check aarch64 asimddp neoverse-n1 ;;
    sve)
        NUMBA_CPU_NAME=neoverse-v1 NUMBA_CPU_FEATURES=+sve \
            check aarch64 svei8mm max,sve256=on,pauth-impdef=on
        ;;
    *) echo "Unknown processor $processor: choose from x86-64, avx2, arm and sve." >&2 && exit 1 ;;
    esac
done
