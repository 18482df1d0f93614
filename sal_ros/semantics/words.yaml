# The built-in vocabulary. After a change, run: python -m training.vocabulary
things:
  tableware: [bowl, mug, paper cup, drinking glass, wine glass, plate, tray, fork, spoon, knife,
    chopsticks, jug, teapot, napkin, coaster, salt shaker, pepper mill, thermos flask, lunch box]
  cooking: [saucepan, frying pan, pot lid, baking tray, cutting board, colander, grater, whisk,
    spatula, ladle, tongs, rolling pin, can opener, corkscrew, measuring cup, oven glove, knife block,
    kitchen scale, plastic container, jar, dish rack]
  appliances: [kettle, toaster, coffee maker, coffee pot, microwave, blender, food mixer, rice cooker,
    coffee grinder, water dispenser, electric fan, heater, vacuum cleaner, clothes iron, hair dryer,
    sewing machine, air purifier]
  packages: [cereal box, soda can, food can, water bottle, soda bottle, wine bottle, beer bottle,
    sauce bottle, oil bottle, milk jug, milk carton, juice carton, egg carton, coffee can, box of tea,
    coffee creamer, sugar packet, bag of chips, food bag, box of crackers, yogurt cup, spice jar,
    chocolate bar, pizza box, coffee filter]
  food: [apple, banana, orange, lemon, lime, pear, peach, grapes, strawberry, melon, pineapple, avocado,
    tomato, potato, onion, garlic, carrot, bell pepper, cucumber, broccoli, lettuce, mushroom, egg,
    bread, sandwich, cake, cookie, donut, cheese, butter, meat, pizza]
  cleaning: [sponge, scrubbing brush, dish soap, soap dispenser, bar of soap, spray bottle,
    detergent bottle, paper towel roll, toilet paper, tissue box, towel, cleaning cloth, broom, mop,
    dustpan, bucket, trash can, laundry basket, rubber gloves]
  care: [toothbrush, toothpaste, shampoo bottle, deodorant, razor, comb, hairbrush, perfume, lipstick,
    hand sanitizer, pill bottle, first aid kit, face mask, thermometer, baby bottle]
  electronics: [laptop, computer monitor, television, keyboard, computer mouse, mouse pad,
    desktop computer, tablet computer, mobile phone, telephone, remote control, game controller,
    game console, headphones, loudspeaker, microphone, camera, webcam, printer, projector, router,
    hard drive, usb stick, charger, power strip, cable, battery, calculator, radio, circuit board,
    robot, drone, compact disc]
  office: [book, magazine, notebook, binder, folder, sheet of paper, leaflet, newspaper, envelope,
    clipboard, sticky notes, calendar, pen, pencil, marker, eraser, whiteboard eraser, ruler, scissors,
    stapler, hole punch, tape dispenser, roll of tape, glue, pen holder, book stand, sign, card]
  tools: [flashlight, hammer, screwdriver, wrench, pliers, power drill, saw, clamp, tape measure,
    paintbrush, toolbox, screw, padlock, multimeter, soldering iron, ladder, rope, lighter,
    light bulb, fire extinguisher, watering can, shovel, spray can]
  clothing: [cap, hat, helmet, shoe, boot, slipper, sock, glove, scarf, shirt, sweater, jacket,
    trousers, belt, glasses, sunglasses, wristwatch, clothes hanger]
  carried: [backpack, handbag, suitcase, shopping bag, plastic bag, paper bag, wallet, keys, umbrella,
    walking stick, coin, cardboard box, wooden box, plastic crate, basket]
  furnishing: [chair, office chair, armchair, stool, sofa, side table, pillow, blanket, lamp, desk lamp,
    candle, clock, picture frame, mirror, vase, flowers, potted plant, figurine, trophy, globe, tripod,
    wheelchair, trolley]
  leisure: [ball, football, tennis ball, tennis racket, dumbbell, skateboard, bicycle, guitar,
    teddy bear, stuffed toy, doll, toy car, toy block, puzzle cube, dice, playing cards, board game,
    balloon, cat, dog]
  fittings: [faucet, sink, refrigerator, oven, dishwasher, washing machine, toilet, radiator,
    power outlet, light switch, door handle, hinge]
# What a candidate shows that is no whole thing. It gets no name.
background: [wall, floor, ceiling, carpet, table top, table leg, kitchen counter, cabinet door, drawer,
  shelf, door, window, curtain, tiles, shadow, reflection, dark corner, blur, piece of wood,
  piece of metal, piece of plastic, piece of fabric, hand, arm, person]
