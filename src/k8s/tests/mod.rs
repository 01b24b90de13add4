//! Decisions are tested on API objects in memory, and the whole drain against a real kube-apiserver.

mod access;
mod apiserver;
mod decisions;
mod objects;
mod placement;
mod real_drain;
mod wording;
