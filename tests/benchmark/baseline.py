"""The script that an operator would write instead: boto3 with 16 threads, comparing requested and running types."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import boto3
from botocore.config import Config

THREADS = 16


def every(client: Any, operation: str, key: str, **request: Any) -> list[Any]:
    return [item for page in client.get_paginator(operation).paginate(**request) for item in page[key]]


def main() -> None:
    config = Config(max_pool_connections=THREADS)
    eks, autoscaling = boto3.client("eks", config=config), boto3.client("autoscaling", config=config)

    def names_in(cluster: str) -> list[tuple[str, str]]:
        return [(cluster, name) for name in every(eks, "list_nodegroups", "nodegroups", clusterName=cluster)]

    def describe(group: tuple[str, str]) -> Any:
        return eks.describe_nodegroup(clusterName=group[0], nodegroupName=group[1])["nodegroup"]

    with ThreadPoolExecutor(1) as aside, ThreadPoolExecutor(THREADS) as pool:
        listing = aside.submit(every, autoscaling, "describe_auto_scaling_groups", "AutoScalingGroups", MaxRecords=100)
        names = [name for found in pool.map(names_in, every(eks, "list_clusters", "clusters")) for name in found]
        groups = list(pool.map(describe, names))
        instances = {asg["AutoScalingGroupName"]: asg["Instances"] for asg in listing.result()}

    def drifts(group: Any) -> bool:
        running = instances[group["resources"]["autoScalingGroups"][0]["name"]]
        return any(instance["InstanceType"] not in group["instanceTypes"] for instance in running)

    drifting = sum(map(drifts, groups))
    print(f"{drifting} drift, {len(groups) - drifting} ok")


if __name__ == "__main__":
    main()
