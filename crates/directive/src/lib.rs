//! The parser and model of OpenMP and OpenACC directives.
