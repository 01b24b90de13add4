//! Tests of planning and of the executor against the simulator.
