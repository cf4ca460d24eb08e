# A line for each value of $old that $new lacks or has changed. Objects may gain fields.
def differences($old; $new; $at):
    if ($old | type) == "object" and ($new | type) == "object" then
        ($old | keys_unsorted[]) as $key
        | if $new | has($key) then differences($old[$key]; $new[$key]; "\($at).\($key)")
          else "\($at).\($key) is gone" end
    elif ($old | type) == "array" and ($new | type) == "array" then
        if ($old | length) == ($new | length) then
            range($old | length) as $i | differences($old[$i]; $new[$i]; "\($at)[\($i)]")
        else "\($at) has \($new | length) items, not \($old | length)" end
    elif $old == $new then empty
    else "\($at) is \($new | tojson), not \($old | tojson)" end;

def differences($old; $new): differences($old; $new; "");

# The report's own sentences may be reworded, so only their presence counts.
def without_prose:
    (.summary, .findings[].message, .findings[].advice, .gaps[], .limits[], .remarks[])
    |= if type == "string" and . != "" then "a sentence" else . end;

# A quoted cell may hold commas.
def cells:
    if contains("\"") then [(. + ",") | scan("(?:\"[^\"]*\")+,|[^,]*,") | .[:-1]] else split(",") end;

# A row is an object, by the columns' names and places: new columns must come last.
def csv:
    split("\n") | map(select(. != "") | rtrimstr("\r") | cells)
    | (.[0] | to_entries | map("\(.value) (column \(.key + 1))")) as $names
    | .[1:] | map([$names, .] | transpose | map({(.[0]): .[1]}) | add);
