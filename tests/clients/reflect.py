"""Run with the newest SQLAlchemy and drivers. Prints what they learn of the database at the URL given."""
import asyncio
import datetime
import sys

import sqlalchemy
from sqlalchemy.ext.asyncio import create_async_engine


def reflect(connection):
    inspector = sqlalchemy.inspect(connection)
    print(sorted(inspector.get_table_names()), "hr" in inspector.get_schema_names(), inspector.has_table("staff", "hr"),
          inspector.has_table("staff"), inspector.has_schema("hr"), inspector.get_sequence_names(), inspector.get_enums(),
          inspector.get_materialized_view_names(), inspector.get_temp_table_names())
    tables = sqlalchemy.MetaData()
    tables.reflect(connection)
    tables.reflect(connection, schema="hr")
    for name in sorted(tables.tables):
        print(repr(tables.tables[name]), tables.tables[name].comment)
    sales = tables.tables["sales"]
    print(connection.execute(
        sqlalchemy.select(sales.c.channel, sqlalchemy.func.sum(sales.c.price)).prefix_with("/*+ require_index */")
        .where(sales.c.ts >= datetime.datetime(2024, 2, 1), sales.c.channel.in_(["web", "shop"]))
        .group_by(sales.c.channel).order_by(sales.c.channel).limit(5)).all())


async def reflect_async(url):
    engine = create_async_engine(url)
    async with engine.connect() as connection:
        await connection.run_sync(reflect)
    await engine.dispose()


if "asyncpg" in sys.argv[1]:
    asyncio.run(reflect_async(sys.argv[1]))
else:
    with sqlalchemy.create_engine(sys.argv[1]).connect() as opened:
        reflect(opened)
