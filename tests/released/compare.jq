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

# A row is an object, by the columns' names. Only the last column, the detail, may hold commas.
def csv:
    split("\n") | map(select(. != "") | rtrimstr("\r") | split(",")) | .[0] as $names
    | (($names | length) - 1) as $last
    | .[1:] | map([$names, .[:$last] + [.[$last:] | join(",")]] | transpose
        | map({(.[0]): .[1]}) | add);
