"""What a user would write in Python in place of injectlabel: ask, parse, append to a file.

Usage: peer_client.py aiohttp|openai CORPUS.jsonl PROMPT BASE_URL CONCURRENCY
"""

import asyncio
import json
import sys
from pathlib import Path

library, corpus, prompt_path, base_url, concurrency = sys.argv[1:]
prompt = Path(prompt_path).read_text(encoding="utf-8")


async def main():
    if library == "aiohttp":
        import aiohttp

        client = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))

        async def ask(messages):
            async with client.post(base_url + "/chat/completions", json={"model": "fake", "messages": messages}) as response:
                return (await response.json())["choices"][0]["message"]["content"]
    else:
        import openai

        client = openai.AsyncOpenAI(base_url=base_url, api_key="none")

        async def ask(messages):
            return (await client.chat.completions.create(model="fake", messages=messages)).choices[0].message.content

    with open(corpus, encoding="utf-8") as lines, open(corpus + ".out", "w", encoding="utf-8") as out:

        async def work():
            for line in lines:
                item = json.loads(line)
                reply = await ask([{"role": "system", "content": prompt}, {"role": "user", "content": item["text"]}])
                out.write(json.dumps({"id": item["id"], **json.loads(reply)}) + "\n")

        await asyncio.gather(*(work() for _ in range(int(concurrency))))
    await client.close()


asyncio.run(main())
