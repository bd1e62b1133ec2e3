SELECT path, count(*) AS hits, count(*) FILTER (status >= 400) AS errors, sum(bytes) AS bytes
FROM hits
GROUP BY path
ORDER BY hits DESC, path
LIMIT 10
