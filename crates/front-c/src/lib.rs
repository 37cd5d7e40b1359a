//! Rewrites C and C++ directives into plain code with marker calls.
