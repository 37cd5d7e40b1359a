//! The little that Ferry must know about the flags that it forwards: which take a value, and which steps they are for.

/// The steps of a build that a flag is passed to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Everywhere,
    /// Only the one pass over the user's source that writes the dependency file.
    Dependencies,
    /// `-MJ`, whose file the driver writes itself unless Clang gets the whole command.
    Database,
    Link,
}

/// Flags whose value is the next argument, which must not be taken for an input.
const SEPARATE_VALUE: &str = "\
    -A -B -D -F -I -L -MF -MJ -MQ -MT -T -U -Xanalyzer -Xarch_host -Xassembler -Xclang -Xlinker -Xpreprocessor -arch \
    -cxx-isystem -dumpdir -e -idirafter -imacros -imultilib -include -include-pch -iprefix -iquote -isysroot -isystem \
    -isystem-after -ivfsoverlay -iwithprefix -iwithprefixbefore -iwithsysroot -l -mllvm -resource-dir -rpath \
    -serialize-diagnostics -stdlib++-isystem -target -u -z --config --define-macro --include --include-directory \
    --library-directory --param --serialize-diagnostics --std --sysroot --undefine-macro";

const LINK: &str = "\
    -Xlinker -e -no-pie -nodefaultlibs -nolibc -nostartfiles -nostdlib -nostdlib++ -pie -r -rdynamic -rpath -s -shared \
    -shared-libgcc -static -static-libgcc -static-libstdc++ -static-pie -u -z --library-directory --shared";
const LINK_PREFIXES: [&str; 8] = ["-l", "-L", "-T", "-Wl,", "-fuse-ld=", "--ld-path=", "-rtlib=", "-unwindlib="];

pub fn takes_separate_value(flag: &str) -> bool {
    SEPARATE_VALUE.split(' ').any(|known| known == flag)
}

pub fn role(flag: &str) -> Role {
    if super::listed("-M -MM -MD -MMD -MG -MP -MV -MF* -MQ* -MT* -Wp,-M*", flag) {
        Role::Dependencies
    } else if flag.starts_with("-MJ") {
        Role::Database
    } else if LINK.split(' ').any(|known| known == flag) || LINK_PREFIXES.iter().any(|start| flag.starts_with(start)) {
        Role::Link
    } else {
        Role::Everywhere
    }
}

/// Whether the flag asks Clang about itself instead of having it build something.
pub fn is_query(flag: &str) -> bool {
    flag.starts_with("-print-")
        || flag.starts_with("--print-")
        || matches!(flag, "-dumpversion" | "-dumpfullversion" | "-dumpmachine")
}

/// Whether the flag turns debug information on or off; `None` if it does neither.
pub fn debug_information(flag: &str) -> Option<bool> {
    match flag {
        "-g0" | "-ggdb0" => Some(false),
        "-g" | "-g1" | "-g2" | "-g3" | "-gmlt" | "-gline-tables-only" | "-gline-directives-only" | "-glldb" => {
            Some(true)
        }
        _ => (flag.starts_with("-ggdb") || flag.starts_with("-gdwarf")).then_some(true),
    }
}
