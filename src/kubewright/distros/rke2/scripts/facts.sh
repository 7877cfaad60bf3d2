section begun
ls -d /var/lib/rancher/rke2/server/{db,tls} 2>/dev/null
