//! The library that compiled programs call.
