"""An id for each row that has none. Stored ids depend on every character that is hashed here."""

import hashlib

from prudent.files.scratch import Scratch

_AS_PYTHON = r"replace(strftime(make_timestamp(observed_at), '%Y-%m-%d{}%H:%M:%S.%f'), '.000000', '')"


def give_ids(scratch: Scratch, *, newest_first: bool, by_position: bool) -> None:
    """Make the views `rows` and `in_order`, of what is in `parsed` and not in `dropped`.

    `by_position` says that some row has neither an id nor a time.
    """
    ties = f"line {'DESC' if newest_first else 'ASC'}"
    dated = "FROM parsed WHERE fault IS NULL AND id IS NULL AND observed_at IS NOT NULL"
    moment = "hash(user_id, observed_at)"
    places = f"""SELECT line, row_number() OVER (
            PARTITION BY user_id, observed_at, key_response, key_offer, payoff ORDER BY {ties}
        ) AS place
        {dated} AND {moment} IN (SELECT {moment} {dated} GROUP BY ALL HAVING count(*) > 1)"""
    digest = hashlib.sha256()
    if by_position:
        places += """ UNION ALL SELECT line, row_number() OVER (ORDER BY line) FROM parsed
            QUALIFY observed_at IS NULL"""
        for (text,) in scratch.stream(f"""
            SELECT concat_ws(chr(0), coalesce(said_user, user_id, ''), coalesce(said_response, ''),
                coalesce(said_offer, ''), coalesce(payoff::VARCHAR, 'None'),
                coalesce({_AS_PYTHON.format(" ")} || '+00:00', 'None')) || chr(10)
            FROM parsed WHERE NOT broken ORDER BY line"""):
            digest.update(text.encode())
    # Adding 0 makes one value of -0 and 0.
    content = "key_response, coalesce(key_offer, ''), coalesce((payoff + 0)::VARCHAR, 'None')"
    stem = f"{_AS_PYTHON.format('T')} || '-' || left(sha256(concat_ws(chr(0), {content})), 12)"
    derived = f"coalesce({stem}, '{digest.hexdigest()[:16]}') || '-' || coalesce(place, 1)"
    rows = f"""SELECT * REPLACE (coalesce(id, {derived}) AS id), id IS NOT NULL AS own_id
        FROM (FROM parsed ANTI JOIN dropped USING (line) LEFT JOIN places USING (line)"""
    scratch.db.execute(f"""
        CREATE TABLE places AS {places};
        CREATE VIEW rows AS {rows});
        CREATE VIEW in_order AS {rows} ORDER BY user_id, observed_at NULLS LAST, {ties})""")
