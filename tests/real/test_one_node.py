def test_installed_from_git_it_builds_a_dual_stack_cluster_that_takes_workloads(local_project, installed):
    network = {"pods": ["10.42.0.0/16", "fd00:42::/56"], "services": ["10.43.0.0/24", "fd00:43::/112"]}
    pools = {"all": {"role": "control-plane"}}
    with local_project(pools, installed["git"], network=network, kubernetes={"version": "1.33"}) as project:
        project.apply()
        (node,) = project.nodes().values()
        assert node["status"]["nodeInfo"]["kubeletVersion"] == "v1.33.4"
        project.kubectl("run", "anywhere", "--image=localhost/kubewright/busybox:1", "--", "sleep", "3600")
        project.kubectl("wait", "--for=condition=Ready", "pod/anywhere", "--timeout=90s")
        addresses = [entry["ip"] for entry in project.get("pod", "anywhere")["status"]["podIPs"]]
        assert [address[:8] for address in addresses] == ["10.42.0.", "fd00:42:"]
        assert project.apply() == {}

        # kube-proxy reads its rules back at each full sync, and drops those that it does not recognise.
        rules = project.kubectl(
            "exec", "-n", "kube-system", "daemonset/kube-proxy", "--", "nft", "list map ip kube-proxy service-ips"
        )
        assert "10.43.0.1 . tcp . 443" in rules
