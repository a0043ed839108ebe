-- The accounts elsewhere by which people sign in. They outlive a person's removal, so that no other email lets them
-- back in. From here on, `people.docmost_user` says only whose session `people.docmost_secret` is.
CREATE TABLE identities (
    -- Who vouches for the account: 'docmost'.
    issuer TEXT NOT NULL,
    -- The issuer's id for it, which stays when its email changes.
    subject TEXT NOT NULL,
    person TEXT NOT NULL,
    -- 1 once it has signed its person in. Their access then ends when the issuer disables it.
    has_signed_in BIGINT NOT NULL,
    -- 1 once its person has linked another account. It then signs nobody in.
    is_replaced BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (issuer, subject)
);
CREATE INDEX identities_by_person ON identities (person);

-- 1 once they have come in by any way. Until then, the first account with their email may sign in as them.
ALTER TABLE people ADD COLUMN is_claimed BIGINT NOT NULL DEFAULT 0;
-- 1 where `removed_at` was set because their account was disabled. They may come back when it is enabled again.
ALTER TABLE people ADD COLUMN is_suspended BIGINT NOT NULL DEFAULT 0;

UPDATE people SET is_claimed = 1 WHERE docmost_user IS NOT NULL;
UPDATE people SET docmost_user = NULL WHERE docmost_user = 'none';

-- An account that several people have belongs to the earliest. Only the log tells who came in by a link.
INSERT INTO identities (issuer, subject, person, has_signed_in)
SELECT 'docmost', docmost_user, email,
       CASE WHEN EXISTS (SELECT 1 FROM changes WHERE summary = 'Made a sign-in link for ' || email)
             AND EXISTS (SELECT 1 FROM changes WHERE summary = 'Linked a DocMost account' AND actor = 'person:' || email)
            THEN 0 ELSE 1 END
FROM people
WHERE docmost_user IS NOT NULL
  AND NOT EXISTS (SELECT 1 FROM people AS earlier
                  WHERE earlier.docmost_user = people.docmost_user
                    AND (earlier.created_at, earlier.email) < (people.created_at, people.email));
