#!/usr/bin/env bash
# Builds the release: an archive for each platform, a .deb for each Linux one, and SHA256SUMS.
#
#   scripts/dist.sh            build
#   scripts/dist.sh version    print the version that a build would get
#
#   PLATFORMS   default "linux/amd64 linux/arm64 darwin/amd64 darwin/arm64"
#   DIST_DIR    default dist, in the checkout
#   DEB=no      leave out the .deb, which needs dpkg-deb
#   VERSION     default from git describe, or 0.1.0 plus the commit
set -euo pipefail
umask 022
root=$(cd "$(dirname "$0")/.." && pwd)

fail() {
	echo "dist: $*" >&2
	exit 1
}

find_version() {
	local described
	if [[ -n ${VERSION:-} ]]; then
		echo "${VERSION#v}"
	elif [[ ! -e $root/.git ]]; then # A source archive. Git would describe whatever repository it was unpacked in.
		echo 0.1.0
	elif described=$(git -C "$root" describe --tags --match 'v[0-9]*' --dirty 2>/dev/null); then
		echo "${described#v}"
	else
		described=$(git -C "$root" describe --always --dirty --exclude '*') || fail "git cannot read $root: set VERSION"
		echo "0.1.0+g$described"
	fi
}

# For dpkg, "~" sorts before the release and "+" after it; "-" would begin a Debian revision.
deb_version() {
	sed -E 's/-([0-9]+)-g/+\1.g/; s/-dirty$/+dirty/; s/-/~/g' <<<"$version"
}

# copy_docs keeps the checkout's layout, so that the links between pages hold. -L fills in the chart's links.
copy_docs() {
	mkdir -p "$1"
	(cd "$root" && cp -RL LICENSE README.md CHANGELOG.md CONTRIBUTING.md docs deploy "$1")
	rm -r "$1/deploy/debian"
	(cd "$root" && tar -cf - alerts/*/*.md lab/bench/agent.yml) | tar -xf - -C "$1"
}

build_archive() {
	local name=$1 owner=(--owner=0 --group=0)
	[[ $(tar --version) == *GNU* ]] || owner=(--uid 0 --gid 0)
	copy_docs "$work/$name"
	COPYFILE_DISABLE=1 tar -C "$work" "${owner[@]}" -czf "$work/out/$name.tar.gz" "$name"
}

build_deb() {
	local binary=$1 arch=$2 tree=$work/deb-$2 source=$root/deploy/debian
	mkdir -p "$tree"/{DEBIAN,etc/default,etc/epochwatch,usr/bin,usr/lib/systemd/system}
	install -m 755 "$binary" "$tree/usr/bin/epochwatch"
	install -m 644 "$root/deploy/systemd/epochwatch.service" "$tree/usr/lib/systemd/system/"
	install -m 644 "$source/default" "$tree/etc/default/epochwatch"
	install -m 644 "$source/epochwatch.yml" "$tree/etc/epochwatch/"
	install -m 644 "$source/conffiles" "$tree/DEBIAN/"
	install -m 755 "$source"/{postinst,prerm,postrm} "$tree/DEBIAN/"
	copy_docs "$tree/usr/share/doc/epochwatch"
	install -m 644 "$root/LICENSE" "$tree/usr/share/doc/epochwatch/copyright"
	sed "s/@VERSION@/$(deb_version)/; s/@ARCH@/$arch/; s/@SIZE@/$(du -sk "$tree" | cut -f1)/" "$source/control" >"$tree/DEBIAN/control"
	# Ubuntu's default, zstd, cannot be read before Debian 12.
	dpkg-deb --root-owner-group -Zgzip --build "$tree" "$work/out/epochwatch_$(deb_version)_$arch.deb" >/dev/null
}

sha256() {
	if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi
}

version=$(find_version)
[[ $version =~ ^[0-9][0-9A-Za-z.+-]*$ ]] || fail "version \"$version\" must look like 1.2.3 or 1.2.3-rc.1"
case $* in
"") ;;
version) echo "$version" && exit ;;
*) fail "unknown argument \"$*\": give none, or \"version\"" ;;
esac

read -ra platforms <<<"${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}"
deb=${DEB:-yes}
[[ $deb == yes || $deb == no ]] || fail "DEB is \"$deb\": use yes or no"
[[ ${#platforms[@]} -gt 0 ]] || fail "PLATFORMS is blank: unset it, or name one such as linux/amd64"
command -v go >/dev/null || fail "go is not installed: see https://go.dev/doc/install"
for platform in "${platforms[@]}"; do
	[[ $platform =~ ^(linux|darwin)/(amd64|arm64)$ ]] ||
		fail "PLATFORMS has \"$platform\": use linux/amd64, linux/arm64, darwin/amd64 or darwin/arm64, with spaces between"
	[[ $platform != linux/* || $deb == no ]] || command -v dpkg-deb >/dev/null ||
		fail "dpkg-deb is not installed: install dpkg, or set DEB=no"
done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/out"
for platform in "${platforms[@]}"; do
	os=${platform%/*} arch=${platform#*/}
	name=epochwatch-$version.$os-$arch
	echo "Building $name" >&2
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go -C "$root" build -trimpath \
		-ldflags "-s -w -X github.com/prometheus/common/version.Version=$version" \
		-o "$work/$name/epochwatch" ./cmd/epochwatch
	build_archive "$name"
	if [[ $os == linux && $deb == yes ]]; then
		build_deb "$work/$name/epochwatch" "$arch"
	fi
done

# Nothing is published until every platform has built.
(cd "$work/out" && sha256 epochwatch* >SHA256SUMS)
out=${DIST_DIR:-$root/dist}
mkdir -p "$out"
cp "$work/out"/* "$out"
echo "Wrote to $out:" >&2
ls "$work/out"
