# take_packages_from FOLDER: in this shell it is the package manager's only repository. The host's own stay as they are.
# Signatures were checked when the bundle was made, and each file's checksum when it arrived.
take_packages_from() {
  BUNDLED_PACKAGES=$1 BUNDLED_SOURCES=/var/lib/kubewright/sources
  mkdir -p $BUNDLED_SOURCES/lists/partial
  if has apt-get; then
    put $BUNDLED_SOURCES/sources.list 644 "deb [trusted=yes] file:$1 ./"$'\n'
    put $BUNDLED_SOURCES/apt.conf 644 "
      Dir::Etc::SourceList \"$BUNDLED_SOURCES/sources.list\"; Dir::Etc::SourceParts \"/dev/null\";
      Dir::State::Lists \"$BUNDLED_SOURCES/lists\"; Dir::Cache::pkgcache \"\"; Dir::Cache::srcpkgcache \"\";
      APT::Get::Remove \"false\"; APT::Sandbox::User \"root\";"$'\n'
    export APT_CONFIG=$BUNDLED_SOURCES/apt.conf
  elif has dnf; then
    dnf() {
      command dnf --repofrompath=kubewright,"$BUNDLED_PACKAGES" --repo=kubewright --nogpgcheck --refresh \
        --disableplugin=subscription-manager "$@"
    }
  elif has zypper; then
    put $BUNDLED_SOURCES/kubewright.repo 644 \
      "$(printf '%s\n' '[kubewright]' "baseurl=dir:$1" type=plaindir enabled=1 autorefresh=1 gpgcheck=0)"$'\n'
    zypper() {
      ZYPP_LOCK_TIMEOUT=${ZYPP_LOCK_TIMEOUT-0} command zypper --reposd-dir $BUNDLED_SOURCES \
        --cache-dir $BUNDLED_SOURCES/lists --no-remote "$@"
    }
  fi
}
