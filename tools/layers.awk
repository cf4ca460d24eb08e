# Checks, by the includes, that dependencies point one way and that each library has one user.
# Run it at the top of the tree, on the product's sources.
BEGIN {
    may_use["core"] = ""
    may_use["host"] = "core"
    may_use["memory"] = "host core"
    may_use["verbs"] = "memory host core"
    may_use["benchmarks"] = "verbs " may_use["verbs"]
    may_use["pair"] = "benchmarks " may_use["benchmarks"]
    may_use["fabric"] = "host core"
    may_use["result"] = "fabric " may_use["fabric"]
    may_use["judge"] = "result " may_use["result"]
    may_use["report"] = "judge " may_use["judge"]
    may_use["plan"] = "result fabric pair " may_use["pair"]
    may_use["comm"] = "host core"
    may_use["run"] = "comm plan judge result fabric pair " may_use["pair"]
    may_use["cli"] = "run report " may_use["run"]

    only_user["mpi.h"] = "src/comm/mpi.c"
    only_user["hwloc.h"] = "src/host/machine.c"
    only_user["nettle.h"] = "src/result/checksum.c"
    only_user["expat.h"] = "src/host/nccl_topology.c"
    only_user["yajl.h"] = "src/result/parse.c"
}

# A public header has its module's name, except the tables, and the insides that benchmarks shows
# to pair alone.
function module_of(path,    part) {
    if (path ~ /kernels\.def$/) # it includes nothing, so any module may read the names from it
        return "core"
    if (path ~ /^include.*\.def$/)
        return path ~ /patterns/ ? "result" : "judge"
    if (path == "include/rdmabench/session.h")
        return "benchmarks"
    split(path, part, "[/.]")
    return part[1] == "include" ? part[3] : part[1] == "src" ? part[2] : part[1]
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
    } else if (name == "rdmabench/session.h") {
        if (FILENAME !~ /^(benchmarks|src\/pair)\//)
            breach("only benchmarks/ and src/pair may include " name)
    } else if (name ~ /^rdmabench\//) {
        used = module_of("include/" name)
        if (!index(" " module " " may_use[module] " ", " " used " "))
            breach(module " may not use " used " (" name ")")
    } else if (name ~ /^(infiniband|rdma)\//) {
        if (module != "memory" && FILENAME != "src/host/subnet.c" && !index(module " " may_use[module], "verbs"))
            breach(module " may not use verbs (" name ")")
    } else if (/"/ && module_of(beside(FILENAME, name)) != module) {
        breach(name " is private to another module")
    }
}

END { exit status }
