# take_packages_from FOLDER: in this shell it is the package manager's only repository. The host's own stay as they are.
# Signatures were checked when the bundle was made, and each file's checksum when it arrived.
take_packages_from() {
  local own=$STATE/bundled cache=/var/lib/kubewright/package-lists
  mkdir -p $cache/partial
  if has apt-get; then
    put $own/sources.list 644 "deb [trusted=yes] file:$1 ./"$'\n'
    put $own/apt.conf 644 "
      Dir::Etc::SourceList \"$own/sources.list\"; Dir::Etc::SourceParts \"/dev/null\";
      Dir::State::Lists \"$cache\"; Dir::Cache::pkgcache \"\"; Dir::Cache::srcpkgcache \"\";
      APT::Get::Remove \"false\"; APT::Sandbox::User \"root\";"$'\n'
    export APT_CONFIG=$own/apt.conf
  elif has dnf; then
    with_flags dnf --repofrompath=kubewright,"$1" --repo=kubewright --nogpgcheck --refresh \
      --disableplugin=subscription-manager
  elif has zypper; then
    put $own/kubewright.repo 644 \
      "$(printf '%s\n' '[kubewright]' "baseurl=dir:$1" type=plaindir enabled=1 autorefresh=1 gpgcheck=0)"$'\n'
    with_flags zypper --reposd-dir $own --cache-dir $cache --no-remote
  fi
}

# with_flags PROGRAM FLAG...: it gets them from now on, whoever calls it.
with_flags() {
  put "$STATE/bundled/bin/$1" 755 "#!/bin/sh"$'\n'"exec $(command -v "$1") ${*:2} \"\$@\""$'\n'
  PATH=$STATE/bundled/bin:$PATH
}
