//! The code behind the `nodedrift` binary. It is not a library for others: nothing here is a stable interface.

mod change;
mod fleet;
