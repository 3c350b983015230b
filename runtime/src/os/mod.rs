//! Every call to Unix that the runtime makes.

pub(crate) mod worker;
