//! The value that every AWS and Kubernetes write takes.

/// Proof that a plan was confirmed and is in the journal. Only the executor makes one, and never when read-only.
#[derive(Debug)]
pub struct Permit(());

impl Permit {
    pub(super) fn new() -> Self {
        Self(())
    }

    #[cfg(test)]
    pub fn for_test() -> Self {
        Self(())
    }
}
