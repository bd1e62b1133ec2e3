SELECT state, count(*) AS flights, round(avg(delay), 1) AS mean_delay
FROM flights JOIN airports ON origin = iata
GROUP BY state
ORDER BY mean_delay DESC, state
LIMIT 5
