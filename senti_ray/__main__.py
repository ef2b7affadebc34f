from senti_ray.cli import main

main()
