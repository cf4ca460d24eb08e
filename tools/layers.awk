# Checks, by the includes, that dependencies point one way and that each library has one user.
# Run it at the top of the tree, on the product's sources.
BEGIN {
    may_use["core"] = ""
    may_use["host"] = "core"
    may_use["verbs"] = "host core"
    may_use["benchmarks"] = "verbs host core"
    may_use["analysis"] = "core"
    may_use["report"] = "analysis core"
    may_use["run"] = "report analysis benchmarks verbs host core"
    may_use["cli"] = "run " may_use["run"]

    only_user["mpi.h"] = "src/run/comm.c"
    only_user["hwloc.h"] = "src/host/machine.c"
    only_user["jansson.h"] = "src/report/file/parse.c"
}

# A public header belongs to the module whose Makefile.inc lists it.
function read_owners(    command, line, part) {
    command = "grep -ro --include=Makefile.inc \"include/rdmabench/[a-z_]*[.]h\" src benchmarks"
    while ((command | getline line) > 0) {
        split(line, part, ":")
        owner[part[2]] = module_of(part[1])
    }
}

function module_of(path,    part) {
    split(path, part, "/")
    return part[1] == "include" ? owner[path] : part[1] == "src" ? part[2] : part[1]
}

function beside(file, name) {
    sub(/[^\/]*$/, name, file)
    while (sub(/[^\/.]+\/\.\.\//, "", file))
        ;
    return file
}

function breach(what) {
    print FILENAME ":" FNR ": " what
    status = 1
}

NR == 1 { read_owners() }

FNR == 1 {
    module = module_of(FILENAME)
    if (!(module in may_use))
        breach("belongs to no module")
}

/^[ \t]*#[ \t]*include/ {
    split($0, word, /[<>"]/)
    name = word[2]
    library = name
    sub(/\/.*/, ".h", library) # hwloc/helper.h is hwloc
    if (library in only_user) {
        if (FILENAME != only_user[library])
            breach("only " only_user[library] " may include " name)
    } else if (name ~ /^rdmabench\//) {
        used = module_of("include/" name)
        if (!index(" " module " " may_use[module] " ", " " used " "))
            breach(module " may not use " used " (" name ")")
    } else if (name ~ /^(infiniband|rdma)\//) {
        if (!index(module " " may_use[module], "verbs"))
            breach(module " may not use verbs (" name ")")
    } else if (/"/ && module_of(beside(FILENAME, name)) != module) {
        breach(name " is private to another module")
    }
}

END { exit status }
