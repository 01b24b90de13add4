//! What EC2 says of a machine image.

use jiff::Timestamp;

/// How the names of AWS's and Canonical's EKS images begin. Other names follow no rule.
const EKS_IMAGE_NAMES: [&str; 4] = ["amazon-eks-", "bottlerocket-aws-k8s-", "Windows_Server-", "ubuntu-eks"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Image {
    pub architecture: String,
    pub name: String,
    pub created_at: Option<Timestamp>,
    pub windows: bool,
    pub lacks_ena: bool,
    pub read_at: Timestamp,
}

impl Image {
    /// The Kubernetes version in the name of an EKS image.
    pub fn kubernetes_version(&self) -> Option<&str> {
        if !EKS_IMAGE_NAMES.iter().any(|start| self.name.starts_with(start)) {
            return None;
        }
        self.name.split(['-', '_', '/']).find(|word| minor_version(word).is_some())
    }

    pub fn is_eks_linux(&self) -> bool {
        self.name.starts_with("amazon-eks-") || self.name.starts_with("bottlerocket-aws-k8s-")
    }

    /// Whether it is one of EKS's Amazon Linux 2 images.
    pub fn is_amazon_linux_2(&self) -> bool {
        self.name.starts_with("amazon-eks-") && !self.name.contains("al2023")
    }
}

/// 33 for `1.33`.
pub fn minor_version(version: &str) -> Option<u32> {
    version.strip_prefix("1.")?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_eks_image_has_a_version_in_its_name() {
        for (name, version) in [
            ("amazon-eks-node-1.29-v20240117", Some("1.29")),
            ("amazon-eks-node-al2023-x86_64-standard-1.31-v20250103", Some("1.31")),
            ("bottlerocket-aws-k8s-1.30-nvidia-x86_64-v1.26.2-360b7a38", Some("1.30")),
            ("Windows_Server-2022-English-Core-EKS_Optimized-1.32-2025.02.15", Some("1.32")),
            ("our-eks-node-1.4", None),
        ] {
            assert_eq!(Image { name: name.into(), ..Image::default() }.kubernetes_version(), version);
        }
    }
}
