-- Reports of our own on the TPC-DS schema, in the manner of its queries: the same shapes of join, subquery and set
-- operation, in about the same proportions. They are not that benchmark, and their results do not compare with its.

-- brands_of_a_maker
SELECT d_year, i_brand_id, i_brand, sum(ss_ext_sales_price) AS sold
FROM store_sales, date_dim, item
WHERE ss_sold_date_sk = d_date_sk AND ss_item_sk = i_item_sk AND i_manufact_id = 211 AND d_moy = 10
GROUP BY ALL ORDER BY d_year, sold DESC, i_brand_id, i_brand LIMIT 100

-- categories_of_a_manager
SELECT d_year, i_category_id, i_category, sum(ss_ext_sales_price) AS sold
FROM store_sales, date_dim, item
WHERE ss_sold_date_sk = d_date_sk AND ss_item_sk = i_item_sk AND i_manager_id = 7 AND d_year = 2001 AND d_moy = 12
GROUP BY ALL ORDER BY sold DESC, 2, 3 LIMIT 100

-- brands_of_a_manager
SELECT i_brand_id, i_brand, sum(ss_ext_sales_price) AS sold
FROM store_sales, date_dim, item
WHERE ss_sold_date_sk = d_date_sk AND ss_item_sk = i_item_sk AND i_manager_id = 31 AND d_year = 1999 AND d_moy = 9
GROUP BY ALL ORDER BY sold DESC, 1, 2 LIMIT 100

-- weekdays_by_store
SELECT s_store_name, s_store_id, sum(CASE WHEN d_day_name = 'Friday' THEN ss_sales_price END) AS friday,
  sum(CASE WHEN d_day_name = 'Saturday' THEN ss_sales_price END) AS saturday,
  sum(CASE WHEN d_day_name = 'Sunday' THEN ss_sales_price END) AS sunday
FROM store_sales, date_dim, store
WHERE ss_sold_date_sk = d_date_sk AND ss_store_sk = s_store_sk AND s_gmt_offset = -5 AND d_year = 2001
GROUP BY ALL ORDER BY ALL LIMIT 100

-- web_items_in_their_class
SELECT i_item_id, i_item_desc, i_category, i_class, i_current_price, sum(ws_ext_sales_price) AS sold,
  100 * sum(ws_ext_sales_price) / sum(sum(ws_ext_sales_price)) OVER (PARTITION BY i_class) AS share
FROM web_sales, item, date_dim
WHERE ws_item_sk = i_item_sk AND ws_sold_date_sk = d_date_sk AND i_category IN ('Music', 'Shoes', 'Men')
  AND d_date BETWEEN DATE '2000-04-10' AND DATE '2000-04-10' + INTERVAL 30 DAY
GROUP BY 1, 2, 3, 4, 5 ORDER BY 3, 4, 1, 2, 5 LIMIT 100

-- store_items_in_their_class
SELECT i_item_id, i_item_desc, i_category, i_class, i_current_price, sum(ss_ext_sales_price) AS sold,
  100 * sum(ss_ext_sales_price) / sum(sum(ss_ext_sales_price)) OVER (PARTITION BY i_class) AS share
FROM store_sales, item, date_dim
WHERE ss_item_sk = i_item_sk AND ss_sold_date_sk = d_date_sk AND i_category IN ('Women', 'Home', 'Jewelry')
  AND d_date BETWEEN DATE '2001-02-01' AND DATE '2001-03-03'
GROUP BY 1, 2, 3, 4, 5 ORDER BY 3, 4, 1, 2, 5

-- uneven_quarters
FROM (SELECT i_manufact_id, sum(ss_sales_price) AS sold, avg(sum(ss_sales_price)) OVER (PARTITION BY i_manufact_id) AS usual
  FROM store_sales, item, date_dim, store
  WHERE ss_item_sk = i_item_sk AND ss_sold_date_sk = d_date_sk AND ss_store_sk = s_store_sk AND d_month_seq BETWEEN 1188 AND 1199
    AND (i_category IN ('Books', 'Children') AND i_class IN ('reference', 'toddlers', 'self-help') AND i_brand LIKE 'scholar%'
      OR i_category IN ('Women', 'Music') AND i_class IN ('dresses', 'classical') AND i_brand LIKE 'amalg%')
  GROUP BY i_manufact_id, d_qoy)
WHERE CASE WHEN usual > 0 THEN abs(sold - usual) / usual END > 0.1 ORDER BY 1, 2 LIMIT 100

-- uneven_months
FROM (SELECT i_category, i_class, i_brand, s_store_name, s_company_name, d_moy, sum(ss_sales_price) AS sold,
    avg(sum(ss_sales_price)) OVER (PARTITION BY i_category, i_brand, s_store_name, s_company_name) AS usual
  FROM store_sales, item, date_dim, store
  WHERE ss_item_sk = i_item_sk AND ss_sold_date_sk = d_date_sk AND ss_store_sk = s_store_sk AND d_year = 2000
    AND (i_category IN ('Books', 'Sports') AND i_class IN ('computers', 'golf') OR i_category = 'Men' AND i_class = 'shirts')
  GROUP BY 1, 2, 3, 4, 5, 6)
WHERE abs(sold - usual) > 0.1 * usual ORDER BY 1, 2, 3, 4, 5, 6 LIMIT 100

-- months_beside_their_neighbours
WITH monthly AS (SELECT i_category, i_brand, cc_name, d_year, d_moy, sum(cs_sales_price) AS sold,
    rank() OVER (PARTITION BY i_category, i_brand, cc_name ORDER BY d_year, d_moy) AS place
  FROM catalog_sales, item, date_dim, call_center
  WHERE cs_item_sk = i_item_sk AND cs_sold_date_sk = d_date_sk AND cs_call_center_sk = cc_call_center_sk
    AND (d_year = 2000 OR d_year = 1999 AND d_moy = 12 OR d_year = 2001 AND d_moy = 1)
  GROUP BY 1, 2, 3, 4, 5)
SELECT m.i_category, m.i_brand, m.cc_name, m.d_moy, m.sold, earlier.sold AS before, later.sold AS after
FROM monthly m, monthly earlier, monthly later
WHERE (m.i_category, m.i_brand, m.cc_name, m.place) = (earlier.i_category, earlier.i_brand, earlier.cc_name, earlier.place + 1)
  AND m.i_category = later.i_category AND m.i_brand = later.i_brand AND m.cc_name = later.cc_name AND m.place = later.place - 1
  AND m.d_year = 2000
ORDER BY m.sold DESC, 1, 2, 3, 4 LIMIT 100

-- margin_hierarchy
SELECT sum(ss_net_profit) / sum(ss_ext_sales_price) AS margin, i_category, i_class, grouping(i_category) + grouping(i_class) AS level
FROM store_sales, date_dim, item, store
WHERE ss_sold_date_sk = d_date_sk AND ss_item_sk = i_item_sk AND ss_store_sk = s_store_sk AND d_year = 2002 AND s_state = 'TN'
GROUP BY ROLLUP (i_category, i_class) ORDER BY level DESC, 2, 3 LIMIT 100

-- profit_of_the_best_states
SELECT s_state, s_county, sum(ss_net_profit) AS profit
FROM store_sales, date_dim, store
WHERE ss_sold_date_sk = d_date_sk AND ss_store_sk = s_store_sk AND d_month_seq BETWEEN 1212 AND 1223
  AND s_state IN (SELECT s_state FROM (SELECT s_state, rank() OVER (ORDER BY sum(ss_net_profit) DESC) AS place
    FROM store_sales, store, date_dim
    WHERE ss_sold_date_sk = d_date_sk AND ss_store_sk = s_store_sk AND d_month_seq BETWEEN 1212 AND 1223 GROUP BY 1) WHERE place <= 3)
GROUP BY ROLLUP (s_state, s_county) ORDER BY 1, 2, 3

-- items_of_a_demographic
SELECT i_item_id, avg(ss_quantity) AS quantity, avg(ss_list_price) AS listed, avg(ss_coupon_amt) AS coupon, avg(ss_sales_price) AS paid
FROM store_sales, customer_demographics, date_dim, item, promotion
WHERE ss_sold_date_sk = d_date_sk AND ss_item_sk = i_item_sk AND ss_cdemo_sk = cd_demo_sk AND ss_promo_sk = p_promo_sk
  AND cd_gender = 'F' AND cd_marital_status = 'W' AND cd_education_status = 'Primary'
  AND (p_channel_email = 'N' OR p_channel_event = 'N') AND d_year = 1999
GROUP BY 1 ORDER BY 1 LIMIT 100

-- catalog_items_by_region
SELECT i_item_id, ca_country, ca_state, ca_county, avg(CAST(cs_quantity AS DECIMAL(12, 2))) AS quantity,
  avg(CAST(cs_net_profit AS DECIMAL(12, 2))) AS profit, avg(CAST(c_birth_year AS DECIMAL(12, 2))) AS born
FROM catalog_sales, customer_demographics billed, customer_demographics present, customer, customer_address, date_dim, item
WHERE cs_sold_date_sk = d_date_sk AND cs_item_sk = i_item_sk AND cs_bill_cdemo_sk = billed.cd_demo_sk
  AND cs_bill_customer_sk = c_customer_sk AND c_current_cdemo_sk = present.cd_demo_sk AND c_current_addr_sk = ca_address_sk
  AND billed.cd_gender = 'M' AND billed.cd_education_status = 'College' AND c_birth_month IN (2, 3, 5, 7, 11) AND d_year = 2001
  AND ca_state IN ('OH', 'TX', 'GA', 'KY', 'IA')
GROUP BY ROLLUP (i_item_id, ca_country, ca_state, ca_county) ORDER BY 2, 3, 4, 1, 5 LIMIT 100

-- stock_hierarchy
SELECT i_product_name, i_brand, i_class, i_category, avg(inv_quantity_on_hand) AS stock
FROM inventory, date_dim, item
WHERE inv_date_sk = d_date_sk AND inv_item_sk = i_item_sk AND d_month_seq BETWEEN 1188 AND 1199
GROUP BY ROLLUP (i_product_name, i_brand, i_class, i_category) ORDER BY stock, 1, 2, 3, 4 LIMIT 100

-- best_of_each_level
FROM (SELECT *, rank() OVER (PARTITION BY i_category ORDER BY sold DESC) AS place
  FROM (SELECT i_category, i_class, i_brand, i_product_name, d_year, d_qoy, d_moy, s_store_id,
      sum(coalesce(ss_sales_price * ss_quantity, 0)) AS sold
    FROM store_sales, date_dim, store, item
    WHERE ss_sold_date_sk = d_date_sk AND ss_item_sk = i_item_sk AND ss_store_sk = s_store_sk AND d_month_seq BETWEEN 1176 AND 1187
    GROUP BY ROLLUP (i_category, i_class, i_brand, i_product_name, d_year, d_qoy, d_moy, s_store_id)))
WHERE place <= 50 ORDER BY ALL LIMIT 100

-- stock_around_a_day
FROM (SELECT w_warehouse_name, i_item_id,
    sum(CASE WHEN d_date < DATE '2001-05-15' THEN inv_quantity_on_hand ELSE 0 END) AS before,
    sum(CASE WHEN d_date >= DATE '2001-05-15' THEN inv_quantity_on_hand ELSE 0 END) AS after
  FROM inventory, warehouse, item, date_dim
  WHERE inv_item_sk = i_item_sk AND inv_warehouse_sk = w_warehouse_sk AND inv_date_sk = d_date_sk
    AND i_current_price BETWEEN 1.10 AND 1.60 AND d_date BETWEEN DATE '2001-04-15' AND DATE '2001-06-14'
  GROUP BY 1, 2)
WHERE before > 0 AND after / before BETWEEN 0.7 AND 1.4 ORDER BY 1, 2 LIMIT 100

-- shipping_delays
SELECT substr(w_warehouse_name, 1, 20) AS warehouse, sm_type, cc_name,
  sum(CASE WHEN cs_ship_date_sk - cs_sold_date_sk <= 20 THEN 1 ELSE 0 END) AS quick,
  sum(CASE WHEN cs_ship_date_sk - cs_sold_date_sk > 20 AND cs_ship_date_sk - cs_sold_date_sk <= 60 THEN 1 ELSE 0 END) AS usual,
  sum(CASE WHEN cs_ship_date_sk - cs_sold_date_sk > 60 THEN 1 ELSE 0 END) AS slow
FROM catalog_sales, warehouse, ship_mode, call_center, date_dim
WHERE cs_ship_date_sk = d_date_sk AND cs_warehouse_sk = w_warehouse_sk AND cs_ship_mode_sk = sm_ship_mode_sk
  AND cs_call_center_sk = cc_call_center_sk AND d_month_seq BETWEEN 1212 AND 1223
GROUP BY 1, 2, 3 ORDER BY 1, 2, 3 LIMIT 100

-- evening_shoppers
SELECT count(*) AS n FROM store_sales, household_demographics, time_dim, store
WHERE ss_sold_time_sk = t_time_sk AND ss_hdemo_sk = hd_demo_sk AND ss_store_sk = s_store_sk
  AND t_hour = 19 AND t_minute >= 30 AND hd_dep_count = 4 AND s_store_name = 'ese'

-- half_hours
FROM (SELECT count(*) AS first FROM store_sales, household_demographics, time_dim, store
    WHERE ss_sold_time_sk = t_time_sk AND ss_hdemo_sk = hd_demo_sk AND ss_store_sk = s_store_sk AND t_hour = 9 AND t_minute < 30
      AND (hd_dep_count = 1 AND hd_vehicle_count <= 3 OR hd_dep_count = 3 AND hd_vehicle_count <= 2) AND s_store_name = 'able'),
  (SELECT count(*) AS second FROM store_sales, household_demographics, time_dim, store
    WHERE ss_sold_time_sk = t_time_sk AND ss_hdemo_sk = hd_demo_sk AND ss_store_sk = s_store_sk AND t_hour = 9 AND t_minute >= 30
      AND (hd_dep_count = 1 AND hd_vehicle_count <= 3 OR hd_dep_count = 3 AND hd_vehicle_count <= 2) AND s_store_name = 'able'),
  (SELECT count(*) AS third FROM store_sales, household_demographics, time_dim, store
    WHERE ss_sold_time_sk = t_time_sk AND ss_hdemo_sk = hd_demo_sk AND ss_store_sk = s_store_sk AND t_hour = 10 AND t_minute < 30
      AND (hd_dep_count = 1 AND hd_vehicle_count <= 3 OR hd_dep_count = 3 AND hd_vehicle_count <= 2) AND s_store_name = 'able'),
  (SELECT count(*) AS fourth FROM store_sales, household_demographics, time_dim, store
    WHERE ss_sold_time_sk = t_time_sk AND ss_hdemo_sk = hd_demo_sk AND ss_store_sk = s_store_sk AND t_hour = 10 AND t_minute >= 30
      AND (hd_dep_count = 1 AND hd_vehicle_count <= 3 OR hd_dep_count = 3 AND hd_vehicle_count <= 2) AND s_store_name = 'able')

-- quantity_bands
SELECT CASE WHEN (SELECT count(*) FROM store_sales WHERE ss_quantity BETWEEN 1 AND 30) > 50000
    THEN (SELECT avg(ss_ext_discount_amt) FROM store_sales WHERE ss_quantity BETWEEN 1 AND 30)
    ELSE (SELECT avg(ss_net_paid) FROM store_sales WHERE ss_quantity BETWEEN 1 AND 30) END AS small,
  CASE WHEN (SELECT count(*) FROM store_sales WHERE ss_quantity BETWEEN 31 AND 70) > 5000000
    THEN (SELECT avg(ss_ext_discount_amt) FROM store_sales WHERE ss_quantity BETWEEN 31 AND 70)
    ELSE (SELECT avg(ss_net_paid) FROM store_sales WHERE ss_quantity BETWEEN 31 AND 70) END AS large
FROM reason WHERE r_reason_sk = 1

-- price_bands
FROM (SELECT avg(ss_list_price) AS mean1, count(ss_list_price) AS n1, count(DISTINCT ss_list_price) AS prices1 FROM store_sales
    WHERE ss_quantity BETWEEN 0 AND 8
      AND (ss_list_price BETWEEN 20 AND 30 OR ss_coupon_amt BETWEEN 500 AND 1500 OR ss_wholesale_cost BETWEEN 40 AND 60)),
  (SELECT avg(ss_list_price) AS mean2, count(ss_list_price) AS n2, count(DISTINCT ss_list_price) AS prices2 FROM store_sales
    WHERE ss_quantity BETWEEN 9 AND 16
      AND (ss_list_price BETWEEN 95 AND 105 OR ss_coupon_amt BETWEEN 2000 AND 3000 OR ss_wholesale_cost BETWEEN 10 AND 30)),
  (SELECT avg(ss_list_price) AS mean3, count(ss_list_price) AS n3, count(DISTINCT ss_list_price) AS prices3 FROM store_sales
    WHERE ss_quantity BETWEEN 17 AND 24
      AND (ss_list_price BETWEEN 140 AND 150 OR ss_coupon_amt BETWEEN 7000 AND 8000 OR ss_wholesale_cost BETWEEN 70 AND 90))

-- joins_within_alternatives
SELECT sum(ss_quantity) AS units FROM store_sales, store, customer_demographics, customer_address, date_dim
WHERE s_store_sk = ss_store_sk AND ss_sold_date_sk = d_date_sk AND d_year = 2001
  AND (cd_demo_sk = ss_cdemo_sk AND cd_marital_status = 'S' AND cd_education_status = 'College' AND ss_sales_price BETWEEN 90 AND 140
    OR cd_demo_sk = ss_cdemo_sk AND cd_marital_status = 'D' AND cd_education_status = 'Primary' AND ss_sales_price BETWEEN 40 AND 90)
  AND (ss_addr_sk = ca_address_sk AND ca_country = 'United States' AND ca_state IN ('CO', 'GA', 'TX') AND ss_net_profit BETWEEN 0 AND 1500
    OR ss_addr_sk = ca_address_sk AND ca_country = 'United States' AND ca_state IN ('OR', 'MN', 'VA') AND ss_net_profit BETWEEN 100 AND 2500)

-- large_or_local_orders
SELECT ca_zip, sum(cs_sales_price) AS sold FROM catalog_sales, customer, customer_address, date_dim
WHERE cs_bill_customer_sk = c_customer_sk AND c_current_addr_sk = ca_address_sk AND cs_sold_date_sk = d_date_sk
  AND (substr(ca_zip, 1, 5) IN ('30150', '41711', '66557') OR ca_state IN ('NY', 'OH') OR cs_sales_price > 250)
  AND d_qoy = 3 AND d_year = 2000
GROUP BY 1 ORDER BY 1 LIMIT 100

-- brands_bought_away_from_home
SELECT i_brand_id, i_brand, i_manufact_id, i_manufact, sum(ss_ext_sales_price) AS sold
FROM store_sales, date_dim, item, customer, customer_address, store
WHERE ss_sold_date_sk = d_date_sk AND ss_item_sk = i_item_sk AND ss_customer_sk = c_customer_sk AND c_current_addr_sk = ca_address_sk
  AND ss_store_sk = s_store_sk AND i_manager_id = 14 AND d_moy = 12 AND d_year = 2000 AND substr(ca_zip, 1, 5) <> substr(s_zip, 1, 5)
GROUP BY ALL ORDER BY sold DESC, 1, 2, 3, 4 LIMIT 100

-- promoted_share
SELECT promoted, total, CAST(promoted AS DECIMAL(15, 4)) / CAST(total AS DECIMAL(15, 4)) AS share
FROM (SELECT sum(ss_ext_sales_price) AS promoted FROM store_sales, store, promotion, date_dim, customer, customer_address, item
    WHERE ss_sold_date_sk = d_date_sk AND ss_store_sk = s_store_sk AND ss_promo_sk = p_promo_sk AND ss_customer_sk = c_customer_sk
      AND ca_address_sk = c_current_addr_sk AND ss_item_sk = i_item_sk AND ca_gmt_offset = -6 AND i_category = 'Books'
      AND (p_channel_dmail = 'Y' OR p_channel_tv = 'Y') AND s_gmt_offset = -5 AND d_year = 1999 AND d_moy = 12),
  (SELECT sum(ss_ext_sales_price) AS total FROM store_sales, store, date_dim, customer, customer_address, item
    WHERE ss_sold_date_sk = d_date_sk AND ss_store_sk = s_store_sk AND ss_customer_sk = c_customer_sk
      AND ca_address_sk = c_current_addr_sk AND ss_item_sk = i_item_sk AND ca_gmt_offset = -6 AND i_category = 'Books'
      AND s_gmt_offset = -5 AND d_year = 1999 AND d_moy = 12)

-- sales_without_a_key
SELECT channel, d_year, d_qoy, i_category, count(*) AS n, sum(price) AS sold
FROM (SELECT 'store' AS channel, d_year, d_qoy, i_category, ss_ext_sales_price AS price FROM store_sales, item, date_dim
    WHERE ss_addr_sk IS NULL AND ss_sold_date_sk = d_date_sk AND ss_item_sk = i_item_sk
  UNION ALL SELECT 'web', d_year, d_qoy, i_category, ws_ext_sales_price FROM web_sales, item, date_dim
    WHERE ws_web_page_sk IS NULL AND ws_sold_date_sk = d_date_sk AND ws_item_sk = i_item_sk
  UNION ALL SELECT 'catalog', d_year, d_qoy, i_category, cs_ext_sales_price FROM catalog_sales, item, date_dim
    WHERE cs_warehouse_sk IS NULL AND cs_sold_date_sk = d_date_sk AND cs_item_sk = i_item_sk)
GROUP BY ALL ORDER BY 1, 2, 3, 4 LIMIT 100

-- weeks_against_last_year
WITH sales AS (SELECT ws_sold_date_sk AS day, ws_ext_sales_price AS price FROM web_sales
    UNION ALL SELECT cs_sold_date_sk, cs_ext_sales_price FROM catalog_sales),
  weekly AS (SELECT d_week_seq, sum(CASE WHEN d_day_name = 'Monday' THEN price END) AS monday,
      sum(CASE WHEN d_day_name = 'Friday' THEN price END) AS friday
    FROM sales, date_dim WHERE d_date_sk = day GROUP BY 1)
SELECT this.week, round(this.monday / next.monday, 2) AS monday, round(this.friday / next.friday, 2) AS friday
FROM (SELECT weekly.d_week_seq AS week, monday, friday FROM weekly, date_dim WHERE date_dim.d_week_seq = weekly.d_week_seq AND d_year = 2000) this,
  (SELECT weekly.d_week_seq AS week, monday, friday FROM weekly, date_dim WHERE date_dim.d_week_seq = weekly.d_week_seq AND d_year = 2001) next
WHERE this.week = next.week - 53 ORDER BY 1

-- sales_and_returns_by_channel
WITH stores AS (SELECT s_store_id AS id, sum(sold) AS sold, sum(returned) AS returned
    FROM (SELECT ss_store_sk AS place, ss_sold_date_sk AS day, ss_ext_sales_price AS sold, CAST(0 AS DECIMAL(7, 2)) AS returned FROM store_sales
      UNION ALL SELECT sr_store_sk, sr_returned_date_sk, CAST(0 AS DECIMAL(7, 2)), sr_return_amt FROM store_returns), date_dim, store
    WHERE day = d_date_sk AND d_date BETWEEN DATE '2001-07-01' AND DATE '2001-07-15' AND place = s_store_sk GROUP BY 1),
  sites AS (SELECT web_site_id AS id, sum(sold) AS sold, sum(returned) AS returned
    FROM (SELECT ws_web_site_sk AS place, ws_sold_date_sk AS day, ws_ext_sales_price AS sold, CAST(0 AS DECIMAL(7, 2)) AS returned FROM web_sales
      UNION ALL SELECT ws_web_site_sk, wr_returned_date_sk, CAST(0 AS DECIMAL(7, 2)), wr_return_amt
        FROM web_returns LEFT JOIN web_sales ON wr_item_sk = ws_item_sk AND wr_order_number = ws_order_number), date_dim, web_site
    WHERE day = d_date_sk AND d_date BETWEEN DATE '2001-07-01' AND DATE '2001-07-15' AND place = web_site_sk GROUP BY 1)
SELECT channel, id, sum(sold) AS sold, sum(returned) AS returned
FROM (SELECT 'store' AS channel, * FROM stores UNION ALL SELECT 'web', * FROM sites)
GROUP BY ROLLUP (channel, id) ORDER BY 1, 2 LIMIT 100

-- makers_over_all_channels
WITH stores AS (SELECT i_manufact_id, sum(ss_ext_sales_price) AS sold FROM store_sales, date_dim, customer_address, item
    WHERE i_manufact_id IN (SELECT i_manufact_id FROM item WHERE i_category = 'Sports') AND ss_item_sk = i_item_sk
      AND ss_sold_date_sk = d_date_sk AND d_year = 2000 AND d_moy = 3 AND ss_addr_sk = ca_address_sk AND ca_gmt_offset = -6 GROUP BY 1),
  catalog AS (SELECT i_manufact_id, sum(cs_ext_sales_price) AS sold FROM catalog_sales, date_dim, customer_address, item
    WHERE i_manufact_id IN (SELECT i_manufact_id FROM item WHERE i_category = 'Sports') AND cs_item_sk = i_item_sk
      AND cs_sold_date_sk = d_date_sk AND d_year = 2000 AND d_moy = 3 AND cs_bill_addr_sk = ca_address_sk AND ca_gmt_offset = -6 GROUP BY 1),
  web AS (SELECT i_manufact_id, sum(ws_ext_sales_price) AS sold FROM web_sales, date_dim, customer_address, item
    WHERE i_manufact_id IN (SELECT i_manufact_id FROM item WHERE i_category = 'Sports') AND ws_item_sk = i_item_sk
      AND ws_sold_date_sk = d_date_sk AND d_year = 2000 AND d_moy = 3 AND ws_bill_addr_sk = ca_address_sk AND ca_gmt_offset = -6 GROUP BY 1)
SELECT i_manufact_id, sum(sold) AS sold FROM (FROM stores UNION ALL FROM catalog UNION ALL FROM web) GROUP BY 1 ORDER BY 2, 1 LIMIT 100

-- colours_over_all_channels
WITH stores AS (SELECT i_item_id, sum(ss_ext_sales_price) AS sold FROM store_sales, date_dim, customer_address, item
    WHERE i_item_id IN (SELECT i_item_id FROM item WHERE i_color IN ('red', 'lace', 'khaki')) AND ss_item_sk = i_item_sk
      AND ss_sold_date_sk = d_date_sk AND d_year = 2002 AND d_moy = 4 AND ss_addr_sk = ca_address_sk AND ca_gmt_offset = -5 GROUP BY 1),
  catalog AS (SELECT i_item_id, sum(cs_ext_sales_price) AS sold FROM catalog_sales, date_dim, customer_address, item
    WHERE i_item_id IN (SELECT i_item_id FROM item WHERE i_color IN ('red', 'lace', 'khaki')) AND cs_item_sk = i_item_sk
      AND cs_sold_date_sk = d_date_sk AND d_year = 2002 AND d_moy = 4 AND cs_bill_addr_sk = ca_address_sk AND ca_gmt_offset = -5 GROUP BY 1),
  web AS (SELECT i_item_id, sum(ws_ext_sales_price) AS sold FROM web_sales, date_dim, customer_address, item
    WHERE i_item_id IN (SELECT i_item_id FROM item WHERE i_color IN ('red', 'lace', 'khaki')) AND ws_item_sk = i_item_sk
      AND ws_sold_date_sk = d_date_sk AND d_year = 2002 AND d_moy = 4 AND ws_bill_addr_sk = ca_address_sk AND ca_gmt_offset = -5 GROUP BY 1)
SELECT i_item_id, sum(sold) AS sold FROM (FROM stores UNION ALL FROM catalog UNION ALL FROM web) GROUP BY 1 ORDER BY 2, 1 LIMIT 100

-- promoted_sales_less_returns
WITH stores AS (SELECT s_store_id AS id, sum(ss_ext_sales_price) AS sold, sum(ss_net_profit - coalesce(sr_net_loss, 0)) AS profit
    FROM store_sales LEFT JOIN store_returns ON ss_item_sk = sr_item_sk AND ss_ticket_number = sr_ticket_number, date_dim, store, item, promotion
    WHERE ss_sold_date_sk = d_date_sk AND d_date BETWEEN DATE '2001-09-01' AND DATE '2001-10-01' AND ss_store_sk = s_store_sk
      AND ss_item_sk = i_item_sk AND i_current_price > 40 AND ss_promo_sk = p_promo_sk AND p_channel_tv = 'N' GROUP BY 1),
  pages AS (SELECT cp_catalog_page_id AS id, sum(cs_ext_sales_price) AS sold, sum(cs_net_profit - coalesce(cr_net_loss, 0)) AS profit
    FROM catalog_sales LEFT JOIN catalog_returns ON cs_item_sk = cr_item_sk AND cs_order_number = cr_order_number, date_dim, catalog_page, item, promotion
    WHERE cs_sold_date_sk = d_date_sk AND d_date BETWEEN DATE '2001-09-01' AND DATE '2001-10-01' AND cs_catalog_page_sk = cp_catalog_page_sk
      AND cs_item_sk = i_item_sk AND i_current_price > 40 AND cs_promo_sk = p_promo_sk AND p_channel_tv = 'N' GROUP BY 1)
SELECT channel, id, sum(sold) AS sold, sum(profit) AS profit
FROM (SELECT 'store' AS channel, * FROM stores UNION ALL SELECT 'catalog', * FROM pages)
GROUP BY ROLLUP (channel, id) ORDER BY 1, 2 LIMIT 100

-- items_alike_in_a_week
WITH stores AS (SELECT i_item_id, sum(ss_ext_sales_price) AS sold FROM store_sales, item, date_dim
    WHERE ss_item_sk = i_item_sk AND ss_sold_date_sk = d_date_sk
      AND d_date IN (SELECT d_date FROM date_dim WHERE d_week_seq = (SELECT d_week_seq FROM date_dim WHERE d_date = '2000-11-15')) GROUP BY 1),
  web AS (SELECT i_item_id, sum(ws_ext_sales_price) AS sold FROM web_sales, item, date_dim
    WHERE ws_item_sk = i_item_sk AND ws_sold_date_sk = d_date_sk
      AND d_date IN (SELECT d_date FROM date_dim WHERE d_week_seq = (SELECT d_week_seq FROM date_dim WHERE d_date = '2000-11-15')) GROUP BY 1)
SELECT stores.i_item_id, stores.sold AS in_stores, web.sold AS on_the_web FROM stores, web
WHERE stores.i_item_id = web.i_item_id AND stores.sold BETWEEN 0.9 * web.sold AND 1.1 * web.sold ORDER BY 1 LIMIT 100

-- classes_sold_everywhere
WITH everywhere AS (SELECT i_item_sk AS id FROM item, (
      SELECT i_brand_id AS brand, i_class_id AS class FROM store_sales, item, date_dim
        WHERE ss_item_sk = i_item_sk AND ss_sold_date_sk = d_date_sk AND d_year BETWEEN 1998 AND 2000
      INTERSECT SELECT i_brand_id, i_class_id FROM catalog_sales, item, date_dim
        WHERE cs_item_sk = i_item_sk AND cs_sold_date_sk = d_date_sk AND d_year BETWEEN 1998 AND 2000)
    WHERE i_brand_id = brand AND i_class_id = class),
  usual AS (SELECT avg(quantity * price) AS amount FROM (
      SELECT ss_quantity AS quantity, ss_list_price AS price FROM store_sales, date_dim WHERE ss_sold_date_sk = d_date_sk AND d_year BETWEEN 1998 AND 2000
      UNION ALL SELECT cs_quantity, cs_list_price FROM catalog_sales, date_dim WHERE cs_sold_date_sk = d_date_sk AND d_year BETWEEN 1998 AND 2000))
SELECT i_brand_id, i_class_id, sum(ss_quantity * ss_list_price) AS sold, count(*) AS n FROM store_sales, item, date_dim
WHERE ss_item_sk IN (SELECT id FROM everywhere) AND ss_item_sk = i_item_sk AND ss_sold_date_sk = d_date_sk AND d_year = 2000 AND d_moy = 10
GROUP BY 1, 2 HAVING sum(ss_quantity * ss_list_price) > (SELECT amount FROM usual) ORDER BY 1, 2 LIMIT 100

-- most_returned_items
FROM (SELECT id, ratio, rank() OVER (ORDER BY ratio) AS place
  FROM (SELECT ss_item_sk AS id, CAST(sum(coalesce(sr_return_quantity, 0)) AS DECIMAL(15, 4)) / sum(coalesce(ss_quantity, 0)) AS ratio
    FROM store_sales LEFT JOIN store_returns ON ss_ticket_number = sr_ticket_number AND ss_item_sk = sr_item_sk, date_dim
    WHERE sr_return_amt > 8000 AND ss_net_profit > 1 AND ss_net_paid > 0 AND ss_quantity > 0 AND ss_sold_date_sk = d_date_sk
      AND d_year = 2000 AND d_moy = 11 GROUP BY 1))
WHERE place <= 10 ORDER BY place, id

-- shrinking_brands
WITH yearly AS (SELECT d_year, i_brand_id, i_manufact_id, sum(units) AS units FROM (
      SELECT d_year, i_brand_id, i_manufact_id, cs_quantity - coalesce(cr_return_quantity, 0) AS units, cs_ext_sales_price AS price
        FROM catalog_sales JOIN item ON i_item_sk = cs_item_sk JOIN date_dim ON d_date_sk = cs_sold_date_sk
        LEFT JOIN catalog_returns ON cs_order_number = cr_order_number AND cs_item_sk = cr_item_sk WHERE i_category = 'Music'
      UNION SELECT d_year, i_brand_id, i_manufact_id, ws_quantity - coalesce(wr_return_quantity, 0), ws_ext_sales_price
        FROM web_sales JOIN item ON i_item_sk = ws_item_sk JOIN date_dim ON d_date_sk = ws_sold_date_sk
        LEFT JOIN web_returns ON ws_order_number = wr_order_number AND ws_item_sk = wr_item_sk WHERE i_category = 'Music')
    GROUP BY 1, 2, 3)
SELECT now.i_brand_id, now.i_manufact_id, now.units - before.units AS change FROM yearly now, yearly before
WHERE now.i_brand_id = before.i_brand_id AND now.i_manufact_id = before.i_manufact_id AND now.d_year = 2001 AND before.d_year = 2000
  AND now.units < 0.9 * before.units ORDER BY 3, 1, 2 LIMIT 100

-- loyal_purchases
WITH stores AS (SELECT d_year, ss_item_sk AS item, ss_customer_sk AS buyer, sum(ss_quantity) AS units, sum(ss_sales_price) AS paid
    FROM store_sales LEFT JOIN store_returns ON sr_ticket_number = ss_ticket_number AND ss_item_sk = sr_item_sk
    JOIN date_dim ON ss_sold_date_sk = d_date_sk WHERE sr_ticket_number IS NULL GROUP BY 1, 2, 3),
  catalog AS (SELECT d_year, cs_item_sk AS item, cs_bill_customer_sk AS buyer, sum(cs_quantity) AS units
    FROM catalog_sales LEFT JOIN catalog_returns ON cr_order_number = cs_order_number AND cs_item_sk = cr_item_sk
    JOIN date_dim ON cs_sold_date_sk = d_date_sk WHERE cr_order_number IS NULL GROUP BY 1, 2, 3)
SELECT item, buyer, stores.units, paid, catalog.units AS elsewhere FROM stores LEFT JOIN catalog USING (d_year, item, buyer)
WHERE coalesce(catalog.units, 0) > 0 AND d_year = 2001 ORDER BY 1, 2 LIMIT 100

-- best_customers_of_frequent_items
WITH frequent AS (SELECT substr(i_item_desc, 1, 25) AS words, i_item_sk AS id, d_date FROM store_sales, date_dim, item
    WHERE ss_sold_date_sk = d_date_sk AND ss_item_sk = i_item_sk AND d_year IN (1999, 2000, 2001) GROUP BY 1, 2, 3 HAVING count(*) > 4),
  spent AS (SELECT c_customer_sk AS id, sum(ss_quantity * ss_sales_price) AS amount FROM store_sales, customer
    WHERE ss_customer_sk = c_customer_sk GROUP BY 1)
SELECT sum(cs_quantity * cs_list_price) AS sold FROM catalog_sales, date_dim
WHERE cs_sold_date_sk = d_date_sk AND d_year = 2000 AND d_moy = 5 AND cs_item_sk IN (SELECT id FROM frequent)
  AND cs_bill_customer_sk IN (SELECT id FROM spent WHERE amount > 0.5 * (SELECT max(amount) FROM spent))

-- customers_moving_to_the_web
WITH yearly AS (SELECT c_customer_id AS id, c_first_name, c_last_name, c_birth_country, c_email_address, d_year, 's' AS channel,
      sum(ss_ext_list_price - ss_ext_discount_amt) AS spent
    FROM customer, store_sales, date_dim WHERE c_customer_sk = ss_customer_sk AND ss_sold_date_sk = d_date_sk GROUP BY ALL
  UNION ALL SELECT c_customer_id, c_first_name, c_last_name, c_birth_country, c_email_address, d_year, 'w', sum(ws_ext_list_price - ws_ext_discount_amt)
    FROM customer, web_sales, date_dim WHERE c_customer_sk = ws_bill_customer_sk AND ws_sold_date_sk = d_date_sk GROUP BY ALL)
SELECT s2.id, s2.c_first_name, s2.c_last_name FROM yearly s1, yearly s2, yearly w1, yearly w2
WHERE s1.id = s2.id AND s1.id = w1.id AND s1.id = w2.id AND s1.channel = 's' AND s2.channel = 's' AND w1.channel = 'w' AND w2.channel = 'w'
  AND s1.d_year = 1999 AND w1.d_year = 1999 AND s2.d_year = 2000 AND w2.d_year = 2000 AND s1.spent > 0 AND w1.spent > 0
  AND w2.spent / w1.spent > s2.spent / s1.spent ORDER BY 1 LIMIT 100

-- store_only_visits
SELECT count(*) AS n FROM (
  SELECT DISTINCT c_last_name, c_first_name, d_date FROM store_sales, date_dim, customer
    WHERE ss_sold_date_sk = d_date_sk AND ss_customer_sk = c_customer_sk AND d_month_seq BETWEEN 1188 AND 1199
  EXCEPT SELECT DISTINCT c_last_name, c_first_name, d_date FROM catalog_sales, date_dim, customer
    WHERE cs_sold_date_sk = d_date_sk AND cs_bill_customer_sk = c_customer_sk AND d_month_seq BETWEEN 1188 AND 1199
  EXCEPT SELECT DISTINCT c_last_name, c_first_name, d_date FROM web_sales, date_dim, customer
    WHERE ws_sold_date_sk = d_date_sk AND ws_bill_customer_sk = c_customer_sk AND d_month_seq BETWEEN 1188 AND 1199)

-- profiles_of_active_customers
SELECT cd_gender, cd_marital_status, cd_credit_rating, count(*) AS n FROM customer c, customer_address, customer_demographics
WHERE c_current_addr_sk = ca_address_sk AND cd_demo_sk = c_current_cdemo_sk AND ca_state IN ('IL', 'NE', 'MT')
  AND EXISTS (SELECT * FROM store_sales, date_dim WHERE c.c_customer_sk = ss_customer_sk AND ss_sold_date_sk = d_date_sk
    AND d_year = 2000 AND d_moy BETWEEN 2 AND 5)
  AND (EXISTS (SELECT * FROM web_sales, date_dim WHERE c.c_customer_sk = ws_bill_customer_sk AND ws_sold_date_sk = d_date_sk
      AND d_year = 2000 AND d_moy BETWEEN 2 AND 5)
    OR EXISTS (SELECT * FROM catalog_sales, date_dim WHERE c.c_customer_sk = cs_ship_customer_sk AND cs_sold_date_sk = d_date_sk
      AND d_year = 2000 AND d_moy BETWEEN 2 AND 5))
GROUP BY ALL ORDER BY 1, 2, 3 LIMIT 100

-- frequent_returners
WITH returned AS (SELECT sr_customer_sk AS buyer, sr_store_sk AS place, sum(sr_return_amt) AS amount FROM store_returns, date_dim
  WHERE sr_returned_date_sk = d_date_sk AND d_year = 2001 GROUP BY 1, 2)
SELECT c_customer_id FROM returned own, store, customer
WHERE own.amount > (SELECT 1.5 * avg(amount) FROM returned others WHERE own.place = others.place)
  AND s_store_sk = own.place AND s_state = 'TN' AND own.buyer = c_customer_sk ORDER BY 1 LIMIT 100

-- counties_by_quarter
WITH stores AS (SELECT ca_county, d_qoy, d_year, sum(ss_ext_sales_price) AS sold FROM store_sales, date_dim, customer_address
    WHERE ss_sold_date_sk = d_date_sk AND ss_addr_sk = ca_address_sk GROUP BY 1, 2, 3),
  web AS (SELECT ca_county, d_qoy, d_year, sum(ws_ext_sales_price) AS sold FROM web_sales, date_dim, customer_address
    WHERE ws_sold_date_sk = d_date_sk AND ws_bill_addr_sk = ca_address_sk GROUP BY 1, 2, 3)
SELECT s1.ca_county, w2.sold / w1.sold AS web_growth, s2.sold / s1.sold AS store_growth FROM stores s1, stores s2, web w1, web w2
WHERE s1.ca_county = s2.ca_county AND s1.ca_county = w1.ca_county AND s1.ca_county = w2.ca_county AND s1.d_qoy = 2 AND w1.d_qoy = 2
  AND s2.d_qoy = 3 AND w2.d_qoy = 3 AND s1.d_year = 2001 AND s2.d_year = 2001 AND w1.d_year = 2001 AND w2.d_year = 2001
  AND w1.sold > 0 AND s1.sold > 0 AND w2.sold / w1.sold > s2.sold / s1.sold ORDER BY 1

-- states_of_dear_items
SELECT ca_state, count(*) AS n FROM customer_address, customer, store_sales, date_dim, item own
WHERE ca_address_sk = c_current_addr_sk AND c_customer_sk = ss_customer_sk AND ss_sold_date_sk = d_date_sk AND ss_item_sk = own.i_item_sk
  AND d_month_seq = (SELECT DISTINCT d_month_seq FROM date_dim WHERE d_year = 2000 AND d_moy = 2)
  AND own.i_current_price > 1.3 * (SELECT avg(others.i_current_price) FROM item others WHERE others.i_category = own.i_category)
GROUP BY 1 HAVING count(*) >= 10 ORDER BY 2, 1 LIMIT 100

-- large_baskets
SELECT c_last_name, c_first_name, ss_ticket_number, n FROM customer, (
  SELECT ss_ticket_number, ss_customer_sk, count(*) AS n FROM store_sales, date_dim, store, household_demographics
  WHERE ss_sold_date_sk = d_date_sk AND ss_store_sk = s_store_sk AND ss_hdemo_sk = hd_demo_sk AND (d_dom <= 2 OR d_dom BETWEEN 26 AND 28)
    AND hd_buy_potential IN ('>10000', 'Unknown') AND hd_vehicle_count > 0
    AND CASE WHEN hd_vehicle_count > 0 THEN hd_dep_count / hd_vehicle_count END > 1.1
    AND d_year IN (1998, 1999, 2000) AND s_county = 'Williamson County' GROUP BY 1, 2)
WHERE ss_customer_sk = c_customer_sk AND n BETWEEN 15 AND 20 ORDER BY ALL

-- weekend_trips
SELECT c_last_name, c_first_name, ca_city, bought_in, ss_ticket_number, coupons, profit FROM customer, customer_address, (
  SELECT ss_ticket_number, ss_customer_sk, ca_city AS bought_in, sum(ss_coupon_amt) AS coupons, sum(ss_net_profit) AS profit
  FROM store_sales, date_dim, store, household_demographics, customer_address
  WHERE ss_sold_date_sk = d_date_sk AND ss_store_sk = s_store_sk AND ss_hdemo_sk = hd_demo_sk AND ss_addr_sk = ca_address_sk
    AND (hd_dep_count = 6 OR hd_vehicle_count = 2) AND d_dow IN (0, 6) AND d_year IN (2000, 2001, 2002) AND s_city IN ('Midway', 'Fairview')
  GROUP BY ss_ticket_number, ss_customer_sk, ss_addr_sk, ca_city)
WHERE ss_customer_sk = c_customer_sk AND c_current_addr_sk = ca_address_sk AND ca_city <> bought_in ORDER BY ALL LIMIT 100

-- bought_returned_and_ordered
SELECT i_item_id, s_store_id, sum(ss_net_profit) AS in_store, sum(sr_net_loss) AS lost, sum(cs_net_profit) AS by_catalog
FROM store_sales, store_returns, catalog_sales, date_dim sold, date_dim returned, date_dim ordered, store, item
WHERE sold.d_date_sk = ss_sold_date_sk AND i_item_sk = ss_item_sk AND s_store_sk = ss_store_sk AND ss_customer_sk = sr_customer_sk
  AND ss_item_sk = sr_item_sk AND ss_ticket_number = sr_ticket_number AND sr_returned_date_sk = returned.d_date_sk
  AND sr_customer_sk = cs_bill_customer_sk AND sr_item_sk = cs_item_sk AND cs_sold_date_sk = ordered.d_date_sk
  AND sold.d_year = 2000 AND sold.d_moy = 5 AND returned.d_year = 2000 AND returned.d_moy BETWEEN 5 AND 11 AND ordered.d_year IN (2000, 2001)
GROUP BY 1, 2 ORDER BY 1, 2 LIMIT 100

-- days_until_return
SELECT s_store_name, s_street_name, s_city, s_zip, sum(CASE WHEN sr_returned_date_sk - ss_sold_date_sk <= 45 THEN 1 ELSE 0 END) AS soon,
  sum(CASE WHEN sr_returned_date_sk - ss_sold_date_sk > 45 THEN 1 ELSE 0 END) AS late
FROM store_sales, store_returns, store, date_dim sold, date_dim returned
WHERE ss_ticket_number = sr_ticket_number AND ss_item_sk = sr_item_sk AND ss_customer_sk = sr_customer_sk AND ss_store_sk = s_store_sk
  AND ss_sold_date_sk = sold.d_date_sk AND sr_returned_date_sk = returned.d_date_sk AND returned.d_year = 2000 AND returned.d_moy = 9
GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4 LIMIT 100

-- kept_after_returns
SELECT ss_customer_sk, sum(kept) AS kept FROM (
  SELECT ss_customer_sk, CASE WHEN sr_return_quantity IS NOT NULL THEN (ss_quantity - sr_return_quantity) * ss_sales_price
      ELSE ss_quantity * ss_sales_price END AS kept
  FROM store_sales LEFT JOIN store_returns ON sr_item_sk = ss_item_sk AND sr_ticket_number = ss_ticket_number, reason
  WHERE sr_reason_sk = r_reason_sk AND r_reason_desc = 'reason 30')
GROUP BY 1 ORDER BY 2, 1 LIMIT 100

-- colours_returned_by_customer
WITH paid AS (SELECT c_last_name, c_first_name, s_store_name, ca_state, i_color, i_current_price, i_size, sum(ss_net_paid) AS amount
  FROM store_sales, store_returns, store, item, customer, customer_address
  WHERE ss_ticket_number = sr_ticket_number AND ss_item_sk = sr_item_sk AND ss_customer_sk = c_customer_sk AND ss_item_sk = i_item_sk
    AND ss_store_sk = s_store_sk AND c_current_addr_sk = ca_address_sk AND c_birth_country <> upper(ca_country) AND s_zip = ca_zip
    AND s_market_id = 8 GROUP BY ALL)
SELECT c_last_name, c_first_name, s_store_name, sum(amount) AS amount FROM paid WHERE i_color = 'navy'
GROUP BY ALL HAVING sum(amount) > (SELECT 0.05 * avg(amount) FROM paid) ORDER BY ALL

-- split_shipments
SELECT count(DISTINCT cs_order_number) AS orders, sum(cs_ext_ship_cost) AS shipping, sum(cs_net_profit) AS profit
FROM catalog_sales own, date_dim, customer_address, call_center
WHERE cs_ship_date_sk = d_date_sk AND cs_ship_addr_sk = ca_address_sk AND cs_call_center_sk = cc_call_center_sk
  AND d_date BETWEEN '2001-03-01' AND DATE '2001-04-30' AND ca_state = 'TX' AND cc_county = 'Williamson County'
  AND EXISTS (SELECT * FROM catalog_sales other WHERE own.cs_order_number = other.cs_order_number AND own.cs_warehouse_sk <> other.cs_warehouse_sk)
  AND NOT EXISTS (SELECT * FROM catalog_returns WHERE own.cs_order_number = cr_order_number)

-- orders_beyond_the_stock
SELECT i_item_desc, w_warehouse_name, sold.d_week_seq, count(*) AS n
FROM catalog_sales JOIN inventory ON cs_item_sk = inv_item_sk JOIN warehouse ON w_warehouse_sk = inv_warehouse_sk
JOIN item ON i_item_sk = cs_item_sk JOIN household_demographics ON cs_bill_hdemo_sk = hd_demo_sk
JOIN customer_demographics ON cs_bill_cdemo_sk = cd_demo_sk JOIN date_dim sold ON cs_sold_date_sk = sold.d_date_sk
JOIN date_dim counted ON inv_date_sk = counted.d_date_sk
WHERE sold.d_week_seq = counted.d_week_seq AND inv_quantity_on_hand < cs_quantity AND hd_buy_potential = '501-1000'
  AND sold.d_year = 2001 AND cd_marital_status = 'M'
GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3 LIMIT 100

-- excess_discounts
SELECT sum(cs_ext_discount_amt) AS excess FROM catalog_sales, item, date_dim
WHERE i_manufact_id = 520 AND i_item_sk = cs_item_sk AND d_date BETWEEN '2001-02-10' AND DATE '2001-05-11' AND d_date_sk = cs_sold_date_sk
  AND cs_ext_discount_amt > (SELECT 1.3 * avg(cs_ext_discount_amt) FROM catalog_sales, date_dim
    WHERE cs_item_sk = i_item_sk AND d_date BETWEEN '2001-02-10' AND DATE '2001-05-11' AND d_date_sk = cs_sold_date_sk)

-- slow_sellers
WITH sold AS (SELECT ss_store_sk AS place, ss_item_sk AS id, sum(ss_sales_price) AS amount FROM store_sales, date_dim
  WHERE ss_sold_date_sk = d_date_sk AND d_month_seq BETWEEN 1200 AND 1211 GROUP BY 1, 2)
SELECT s_store_name, i_item_desc, amount, i_brand FROM store, item, sold, (SELECT place, avg(amount) AS usual FROM sold GROUP BY 1) stores
WHERE stores.place = sold.place AND amount <= 0.1 * usual AND s_store_sk = sold.place AND i_item_sk = id ORDER BY ALL LIMIT 100

-- stocked_and_sold
SELECT i_item_id, i_item_desc, i_current_price FROM item, inventory, date_dim, store_sales
WHERE i_current_price BETWEEN 30 AND 60 AND inv_item_sk = i_item_sk AND d_date_sk = inv_date_sk AND ss_item_sk = i_item_sk
  AND d_date BETWEEN DATE '2001-06-01' AND DATE '2001-07-31' AND i_manufact_id IN (120, 350, 610, 880) AND inv_quantity_on_hand BETWEEN 100 AND 500
GROUP BY 1, 2, 3 ORDER BY 1, 2 LIMIT 100

-- unsteady_stock
WITH monthly AS (FROM (SELECT w_warehouse_sk, i_item_sk, d_moy, stddev_samp(inv_quantity_on_hand) AS spread, avg(inv_quantity_on_hand) AS mean
    FROM inventory, item, warehouse, date_dim
    WHERE inv_item_sk = i_item_sk AND inv_warehouse_sk = w_warehouse_sk AND inv_date_sk = d_date_sk AND d_year = 2000 GROUP BY 1, 2, 3)
  WHERE spread > 1.0001 * mean)
SELECT a.w_warehouse_sk, a.i_item_sk, a.mean, b.mean AS next_mean FROM monthly a, monthly b
WHERE a.i_item_sk = b.i_item_sk AND a.w_warehouse_sk = b.w_warehouse_sk AND a.d_moy = 4 AND b.d_moy = 5 ORDER BY 1, 2

-- store_weeks
WITH weekly AS (SELECT d_week_seq, ss_store_sk, sum(CASE WHEN d_day_name = 'Saturday' THEN ss_sales_price END) AS saturday,
    sum(CASE WHEN d_day_name = 'Tuesday' THEN ss_sales_price END) AS tuesday
  FROM store_sales, date_dim WHERE d_date_sk = ss_sold_date_sk GROUP BY 1, 2)
SELECT s_store_id, this.d_week_seq, this.saturday / next.saturday AS saturday, this.tuesday / next.tuesday AS tuesday
FROM weekly this, weekly next, store
WHERE this.ss_store_sk = s_store_sk AND next.ss_store_sk = s_store_sk AND this.d_week_seq = next.d_week_seq - 52
  AND this.d_week_seq IN (SELECT d_week_seq FROM date_dim WHERE d_month_seq BETWEEN 1200 AND 1211) ORDER BY 1, 2, 3 LIMIT 100

-- students_by_town
SELECT c_customer_id, concat(c_last_name, ', ', c_first_name) AS name
FROM customer, customer_address, customer_demographics, household_demographics, income_band, store_returns
WHERE ca_city = 'Oakland' AND c_current_addr_sk = ca_address_sk AND ib_lower_bound >= 20000 AND ib_upper_bound <= 70000
  AND ib_income_band_sk = hd_income_band_sk AND cd_demo_sk = c_current_cdemo_sk AND hd_demo_sk = c_current_hdemo_sk AND sr_cdemo_sk = cd_demo_sk
ORDER BY 1 LIMIT 100
